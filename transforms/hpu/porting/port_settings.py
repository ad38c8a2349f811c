"""Settings and flags that the plugin reads, and that vLLM has renamed or given up."""

from ..recipes import (
    PLATFORM,
    RUNNER,
    WORKER,
    Needs,
    Never,
    Place,
    Supplies,
    When,
    Wherever,
    has,
    lost,
    recipe,
)

CACHE = "vllm.config.cache.CacheConfig"
PROFILER = Place("vllm_gaudi/extension/profiler.py")

TRANSFORM = recipe(
    id="port-settings",
    summary="Read vLLM's settings by their present names",
    fault="AttributeError: 'Attention' object has no attribute 'calculate_kv_scales'",
    why="vLLM has renamed some settings, and dropped others.",
    change="The plugin reads the new ones, and loses the branches that the dropped ones chose.",
    not_needed="vLLM has every setting that the plugin reads",
    rules=[
        # The plain setting has become None where the user gives none.
        When(
            has(f"{CACHE}.resolved_gpu_memory_utilization"),
            *(
                Wherever(
                    place.module,
                    """
                    - $config.gpu_memory_utilization
                    + $config.resolved_gpu_memory_utilization
                    """,
                )
                for place in (WORKER, RUNNER, PLATFORM, PROFILER)
            ),
        ),
        When(
            lost("vllm.multimodal.registry.MultiModalRegistry", "supports_multimodal_inputs"),
            Wherever(
                RUNNER.module,
                """
                - $_.supports_multimodal_inputs($config)
                + $config.supports_multimodal_inputs
                """,
            ),
            Needs("vllm.config.model.ModelConfig", "supports_multimodal_inputs"),
        ),
        # vLLM no longer measures the scales of an FP8 cache while it serves.
        When(
            lost("vllm.model_executor.layers.attention.attention.Attention", "calculate_kv_scales"),
            Never(Place("vllm_gaudi/ops/hpu_attention.py"), "$_.calculate_kv_scales"),
        ),
        # `port-features` refuses the models that had such a mode.
        When(
            lost(CACHE, "mamba_cache_mode"),
            Never(PLATFORM, "$_.mamba_cache_mode == $_"),
            Supplies(CACHE, "mamba_cache_mode"),
        ),
    ],
)

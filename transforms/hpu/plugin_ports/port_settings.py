"""Settings and flags that the plugin reads, and that vLLM has renamed or given up."""

import ast

from forge import Context, Example, Transform

from ..rules import porting
from ..rules.runner import RUNNER_FILE

ATTENTION = "vllm_gaudi/ops/hpu_attention.py"
CACHE = "vllm.config.cache.CacheConfig"


def rewrite(context: Context) -> None:
    context.each(_resolve_memory, _ask_the_model, _drop_kv_scales, _drop_eagle, _drop_mamba_mode)
    context.not_needed("vLLM has every setting that the plugin reads")


def _resolve_memory(context: Context) -> None:
    """The plain setting has become None where the user gives none."""
    if context.has(f"{CACHE}.resolved_gpu_memory_utilization"):
        for file in context.files("gpu_memory_utilization"):
            for read in file.find("$config.gpu_memory_utilization"):
                read.replace("$config.resolved_gpu_memory_utilization")


def _ask_the_model(context: Context) -> None:
    registry = "vllm.multimodal.registry.MultiModalRegistry"
    if porting.has_lost(context, registry, "supports_multimodal_inputs"):
        for call in context.file(RUNNER_FILE).find("$_.supports_multimodal_inputs($config)"):
            call.replace("$config.supports_multimodal_inputs")
        context.needs("vllm.config.model.ModelConfig", "supports_multimodal_inputs")


def _drop_kv_scales(context: Context) -> None:
    """vLLM no longer measures the scales of an FP8 cache while it serves."""
    layer = "vllm.model_executor.layers.attention.attention.Attention"
    if porting.has_lost(context, layer, "calculate_kv_scales"):
        for branch in context.file(ATTENTION).find("if $_.calculate_kv_scales:\n    $_"):
            branch.remove()


def _drop_eagle(context: Context) -> None:
    """`port-features` refuses EAGLE."""
    if porting.has_lost(context, "vllm.config.speculative.SpeculativeConfig", "use_eagle"):
        for call in context.file(RUNNER_FILE).find("$_.use_eagle()"):
            call.replace("False")


def _drop_mamba_mode(context: Context) -> None:
    """`port-features` refuses the models that had such a mode."""
    if porting.has_lost(context, CACHE, "mamba_cache_mode"):
        file = context.file(porting.PLATFORM_FILE)
        for test in file.find("$_.mamba_cache_mode == $_"):
            if isinstance(branch := test.statement, ast.If) and not branch.orelse:
                file.remove(branch)
        context.supplies(CACHE, "mamba_cache_mode")


TRANSFORM = Transform(
    id="port-settings",
    summary="Read vLLM's settings by their present names",
    fault="AttributeError: 'Attention' object has no attribute 'calculate_kv_scales'",
    why="vLLM has renamed some settings, and dropped others.",
    change="The plugin reads the new ones, and loses the branches that the dropped ones chose.",
    retire="When Intel releases a plugin for this vLLM.",
    example=Example(
        path=porting.WORKER_FILE,
        before="usable = free * cache_config.gpu_memory_utilization\n",
        after="usable = free * cache_config.resolved_gpu_memory_utilization\n",
    ),
    files=(
        ATTENTION,
        RUNNER_FILE,
        porting.PLATFORM_FILE,
        porting.WORKER_FILE,
        "vllm_gaudi/extension/profiler.py",
    ),
    rewrite=rewrite,
)

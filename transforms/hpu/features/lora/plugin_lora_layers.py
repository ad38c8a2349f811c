"""vLLM gives some layers a wrapper for LoRA that needs its kernels for GPUs."""

from ...recipes import RUNNER, Extend, Needs, When, recipe
from ...rules.tags import OLDER_TAG, is_current

TRANSFORM = recipe(
    id="plugin-lora-layers",
    summary="Serve LoRA adapters on models with experts or latent attention, and on Llama 4",
    fault="With `--enable-lora`, such a model ends in `Monolithic kernels are not supported`.",
    why=(
        "vLLM wraps the experts and `kv_b_proj` too, even if no adapter has weights for them. It "
        "reorders Llama 4's queries and keys, but not their adapters."
    ),
    change="Those layers stay plain, and an adapter for them is refused. Llama 4's are reordered.",
    retire="When the plugin has LoRA layers for these.",
    not_needed=OLDER_TAG,
    rules=[
        When(
            is_current,
            Extend(RUNNER, "lora.layers.AdaptedLayers"),
            Needs("vllm.lora.model_manager", "from_layer", "get_supported_lora_modules(model)"),
        )
    ],
)

"""Traffic with three LoRA adapters for two slots."""

from ...verify.serving import traits as t
from ...verify.serving.drawing import LONG, SHORT
from ...verify.serving.engine import ADAPTER_RANK, ADAPTERS, Engine
from ...verify.serving.feature import Feature, each
from ..sampling.traffic import modes

_LAYERS = ["qkv_proj", "o_proj", "gate_up_proj", "down_proj"]
_LORA = {
    "enable_lora": True,
    "max_loras": len(ADAPTERS) - 1,
    "max_cpu_loras": len(ADAPTERS),
    "max_lora_rank": ADAPTER_RANK,
}

ENGINES = {
    "lora": Engine(
        {**_LORA, "lora_target_modules": _LAYERS, "logprobs_mode": "processed_logprobs"}
    ),
    # By default the output layer takes adapters too, and its vocabulary is padded.
    "lora-everywhere": Engine(_LORA),
}
FEATURES = [
    Feature("LoRA", "lora", each(t.adapter, t.adapter), "cache hit", 12, [LONG, SHORT]),
    Feature("add_lora", "lora", each(t.adapter), manages_adapters=True),
    modes("processed_logprobs", "lora"),
    Feature("LoRA with a padded vocabulary", "lora-everywhere", each(t.adapter), count=6),
]

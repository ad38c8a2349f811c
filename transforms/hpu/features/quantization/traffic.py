"""Twins with packed weights, and with an FP8 cache."""

from ...verify.serving.feature import TwinFeature

_LLAMA = {"model_type": "llama", "architectures": ["LlamaForCausalLM"], "num_key_value_heads": 8}
_FOUR_BITS = {"num_bits": 4, "type": "int", "strategy": "group", "group_size": 128}

AWQ = {"quant_method": "awq", "bits": 4, "group_size": 128, "zero_point": True}
GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": 128, "sym": False, "desc_act": True}
W4A16 = {
    "quant_method": "compressed-tensors",
    "format": "pack-quantized",
    "config_groups": {"all": {"targets": ["Linear"], "weights": _FOUR_BITS}},
}
_PACKED = {
    "AWQ": AWQ,
    "GPTQ": GPTQ,
    "GPTQ: second format, 8 bits": GPTQ | {"checkpoint_format": "gptq_v2", "bits": 8},
    "W4A16": W4A16,
}
TWIN_FEATURES = [
    *(TwinFeature(name, _LLAMA | {"quantization_config": it}) for name, it in _PACKED.items()),
    TwinFeature("FP8 cache", _LLAMA, ["--kv-cache-dtype=fp8"]),
]

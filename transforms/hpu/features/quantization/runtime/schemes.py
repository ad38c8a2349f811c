"""Tell the quantized checkpoints that have run on a ported plugin, simulated, from all others."""

from collections.abc import Mapping
from typing import Any

from ....runtime.plugin.configs import Config

# A scheme: the type, the weights that share a scale, and when the inputs get theirs, if ever.
_Scheme = tuple[object, object, object]

_FOR_EXPERTS: dict[str, set[_Scheme]] = {
    "fp8": {("float", "tensor", "dynamic"), ("float", "block", "dynamic")},
    "compressed-tensors": {("float", "channel", "dynamic"), ("float", "block", "dynamic")},
}
_FOR_DENSE: dict[str, set[_Scheme]] = {
    "fp8": {*_FOR_EXPERTS["fp8"], ("float", "tensor", "static")},
    "compressed-tensors": {
        *(("float", "tensor", inputs) for inputs in ("static", "dynamic", None)),
        *(("float", "channel", inputs) for inputs in ("static", "dynamic", None)),
        ("float", "block", "dynamic"),
        ("int", "channel", "dynamic"),
    },
}
_BLOCK = [128, 128]
_UNPACKED = ("float-quantized", "int-quantized", "naive-quantized")


def is_eight_bit(config: Config) -> bool:
    model = config.model_config
    stored, method = model.model_arch_config.quantization_config or {}, model.quantization
    # With settings of its own, or none in the checkpoint, vLLM quantizes as it loads.
    if getattr(model, "quantization_config", None) or stored.get("quant_method") != method:
        return False
    if stored.get("moe_sparsity_config"):  # vLLM's own kernels stand in for the pruned experts
        return False
    proven = (_FOR_EXPERTS if model.is_moe else _FOR_DENSE).get(method or "", set())
    schemes = [_of_fp8(stored)] if method == "fp8" else _of_compressed_tensors(stored)
    return bool(schemes) and proven.issuperset(schemes)


def _of_fp8(stored: Mapping[str, Any]) -> _Scheme | None:
    blocks = stored.get("weight_block_size")
    types = {stored.get(key) for key in ("fmt", "scale_fmt", "store_dtype", "expert_dtype")}
    if not types <= {None, "e4m3", "fp8"} or (blocks and list(blocks) != _BLOCK):
        return None
    return "float", "block" if blocks else "tensor", stored.get("activation_scheme")


def _of_compressed_tensors(stored: Mapping[str, Any]) -> list[_Scheme | None]:
    if any(map(stored.get, ("kv_cache_scheme", "sparsity_config", "transform_config"))):
        return []
    groups = (stored.get("config_groups") or {}).values()
    return [_of_group(group, group.get("format") or stored.get("format")) for group in groups]


def _of_group(group: Mapping[str, Any], layout: str | None) -> _Scheme | None:
    weights, inputs = group.get("weights") or {}, group.get("input_activations")
    kind, strategy = weights.get("type", "int"), weights.get("strategy")
    is_plain = (
        layout in _UNPACKED
        and not group.get("output_activations")
        and weights.get("symmetric", True)
        and (strategy != "block" or list(weights.get("block_structure") or ()) == _BLOCK)
        and all(
            (part.get("num_bits", 8), part.get("type", "int")) == (8, kind)
            for part in (weights, inputs or weights)
        )
    )
    if not is_plain:
        return None
    return kind, strategy, ("dynamic" if inputs.get("dynamic") else "static") if inputs else None

"""Store a twin as its model's quantization config says."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from zlib import crc32

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ..serving.vocabulary import SIZE
from . import packing
from .packing import GROUP, Stored
from .shrinking import EXPERTS, Settings
from .weights import TOWER

_LARGEST_INPUT = 64
# Publishers leave out these, and what is too small to be worth it.
_KEPT = re.compile(r"embed|per_layer|in_proj_(a|b|ba)$|mamba|gate$|router|wg$")


def can_store(settings: Settings) -> bool:
    method = settings.get("quant_method")
    if method == "compressed-tensors":
        numbers = [it["weights"] for it in (settings.get("config_groups") or {}).values()]
        return bool(numbers) and all(
            it and (it["num_bits"] == 8 or (it.get("type", "int"), it["num_bits"]) == ("int", 4))
            for it in numbers
        )
    return _is_fp8(settings) or (method in ("awq", "gptq") and 32 % settings.get("bits", 4) == 0)


def quantize(
    weights: Mapping[str, Tensor], real: Settings
) -> tuple[dict[str, Tensor], dict[str, Tensor], Settings]:
    """A checkpoint, the weights for which it stands, and its config."""
    settings = _with_small_groups(real)
    layers = {name.removesuffix(".weight"): it for name, it in weights.items() if it.dim() == 2}
    chosen = [name for name, it in layers.items() if _is_quantized(name, it, settings)]
    stored, meant = dict(weights), {name: it.float() for name, it in weights.items()}
    for name in chosen:
        # Layers that read the same input order it alike, as vLLM needs to join them.
        torch.manual_seed(crc32(name.rpartition(".")[0].encode()))
        parts, meant[f"{name}.weight"] = _stored(stored.pop(f"{name}.weight").float(), settings)
        stored |= {f"{name}.{part}": it.contiguous() for part, it in parts.items()}
    others = [name for name in layers if name not in chosen and name != "lm_head"]
    key = {"compressed-tensors": "ignore", "modelopt": "ignore", "gptq": None}.get(
        settings["quant_method"], "modules_to_not_convert"
    )
    settings.pop("ignored_layers", None)
    return stored, meant, settings | ({key: [*others, "lm_head"]} if key else {})


def rounds_inputs(settings: Settings) -> bool:
    groups = (settings.get("config_groups") or {}).values()
    return _is_fp8(settings) or any(it["weights"].get("type") == "float" for it in groups)


class InEightBits(TorchFunctionMode):
    """Rounds what an engine may round to FP8, to learn how much of an error that explains."""

    def __init__(self, inputs: bool, attention: bool) -> None:
        self._inputs, self._attention = inputs, attention

    def __torch_function__(
        self,
        func: Callable[..., object],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, object] | None = None,
    ) -> object:
        if func is torch.matmul and self._attention:
            args = [*map(_narrowed, args)]
        elif func is torch.nn.functional.linear and self._inputs and EXPERTS < len(args[1]) < SIZE:
            args = [_narrowed(args[0]), *args[1:]]
        return func(*args, **kwargs or {})


def _is_fp8(settings: Settings) -> bool:
    method = settings.get("quant_method")
    return method == "fp8" or (method, settings.get("quant_algo")) == ("modelopt", "FP8")


def _narrowed(tensor: Tensor) -> Tensor:
    return tensor.to(torch.float8_e4m3fn).to(tensor.dtype)


def _with_small_groups(real: Settings) -> Settings:
    small = {
        key: _with_small_groups(it) if isinstance(it, dict) else it for key, it in real.items()
    }
    if real.get("dynamic") is True:  # such groups are of inputs, and go with blocks of weights
        return small
    sizes = (key for key in ("group_size", "q_group_size") if (real.get(key) or 0) > 0)
    return small | dict.fromkeys(sizes, GROUP)


def _is_quantized(name: str, weight: Tensor, settings: Settings) -> bool:
    if name == "lm_head":
        return bool(settings.get("lm_head"))
    left_out = [it[2:] for it in settings.get("dynamic") or () if it.startswith("-:")]
    return (
        bool(re.search(r"\.\d+\.", name))
        and not (TOWER.search(name) or _KEPT.search(name))
        and not any(re.match(it, name) for it in left_out)
        and all(size % GROUP == 0 for size in weight.shape)
    )


def _stored(weight: Tensor, settings: Settings) -> Stored:
    match settings["quant_method"]:
        case "awq":
            return packing.awq(weight, settings)
        case "gptq":
            return packing.gptq(weight, settings)
        case "modelopt":
            return _in_bytes(weight, {"strategy": "tensor", "type": "float"}, True)
        case "fp8":
            blocks = settings.get("weight_block_size")
            numbers = {"strategy": "block" if blocks else "tensor", "block_structure": blocks}
            is_static = settings.get("activation_scheme") == "static"
            parts, meant = _in_bytes(weight, numbers | {"type": "float"}, is_static)
            if blocks:
                parts["weight_scale_inv"] = parts.pop("weight_scale")
            return Stored(parts, meant)
    [group, *_] = settings["config_groups"].values()
    if (group.get("format") or settings.get("format")) == "pack-quantized":
        return packing.packed_tensors(weight, group["weights"])
    inputs = group.get("input_activations")
    return _in_bytes(weight, group["weights"], bool(inputs and not inputs.get("dynamic")))


def _in_bytes(weight: Tensor, numbers: Settings, has_static_inputs: bool) -> Stored:
    is_float, (rows, columns) = numbers.get("type") == "float", weight.shape
    sharing = {"tensor": (rows, columns), "channel": (1, columns)}.get(numbers["strategy"])
    parts, meant = packing.in_bytes(weight, sharing or tuple(numbers["block_structure"]), is_float)
    if numbers["strategy"] == "tensor":
        parts["weight_scale"] = parts["weight_scale"].flatten()
    if has_static_inputs:
        parts["input_scale"] = torch.tensor([_LARGEST_INPUT / (448 if is_float else 127)])
    return Stored(parts, meant)

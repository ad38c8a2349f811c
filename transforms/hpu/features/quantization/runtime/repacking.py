"""Bring packed weights into Gaudi's form, on the host, on their way from the checkpoint.

That form has a row for each input in `qweight`, and one for each group in `qzeros` and `scales`.
`qgroups` is each input's group. Four bits go eight to a word along a row, and eight bits are bytes.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch
from torch import Tensor

from ....runtime.plugin.runner import Runner
from .mxfp4 import Weights
from .packed_schemes import Scheme

_ROLES = {
    "qweight": "codes",
    "qzeros": "zeros",
    "scales": "scales",
    "g_idx": "groups",
    "weight_packed": "codes",
    "weight_zero_point": "zeros",
    "weight_scale": "scales",
    "weight_g_idx": "groups",
    "weight_shape": "shape",
}
_AWQ_ORDER = [0, 4, 1, 5, 2, 6, 3, 7]  # where in a word each of its columns lies


class Repacks(Runner):
    def load_model(self) -> None:
        from vllm.model_executor.model_loader import base_loader

        build = base_loader.initialize_model
        with mock.patch.object(
            base_loader, "initialize_model", lambda **given: _repacking(build(**given))
        ):
            super().load_model()


def _repacking(model: Any) -> object:
    """A drafter may be packed otherwise than its target, so the layers are asked."""
    schemes = (getattr(getattr(it, "quant_method", None), "scheme", 0) for it in model.modules())
    if scheme := next((it for it in schemes if isinstance(it, Scheme)), None):
        load = model.load_weights
        model.load_weights = lambda weights: load(repacked(scheme, weights))
    return model


def is_codes(name: str) -> bool:
    return _ROLES.get(name.rpartition(".")[2]) == "codes"


def repacked(scheme: Scheme, weights: Weights) -> Iterator[tuple[str, Tensor]]:
    """A layer's parts may come in any order, and from different files."""
    needed = {"codes": True, "scales": True, "zeros": scheme.has_zeros, "groups": scheme.reorders}
    layers: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for name, tensor in weights:
        layer, _, part = name.rpartition(".")
        if part not in _ROLES:
            yield name, tensor
        elif needed.get(_ROLES[part]):
            # A loader may reuse its buffer for the next one.
            layers[layer][_ROLES[part]] = tensor.to("cpu", copy=True)
            if len(layers[layer]) == sum(needed.values()):
                parts = _in_gaudis_form(scheme, **layers.pop(layer))
                yield from ((f"{layer}.{part}", it) for part, it in parts.items())
    for layer, parts in layers.items():
        # Under expert parallelism, vLLM does not read the codes of another card's experts.
        if "codes" in parts or ".experts." not in layer:
            lacking = ", ".join(it for it in needed if needed[it] and it not in parts)
            raise ValueError(f"The checkpoint lacks the {lacking} of {layer}.")


def _in_gaudis_form(
    scheme: Scheme,
    codes: Tensor,
    scales: Tensor,
    zeros: Tensor | None = None,
    groups: Tensor | None = None,
) -> dict[str, Tensor]:
    bits = scheme.bits
    if scheme.layout == "compressed-tensors":
        codes, scales, zeros = codes.T, scales.T, None if zeros is None else zeros.T
    order = _AWQ_ORDER if scheme.layout == "awq" else None
    codes = _unpacked(codes, bits, order) if order else _unpacked(codes.T, bits).T
    if zeros is None:
        zeros = torch.full_like(scales, 2 ** (bits - 1), dtype=torch.uint8)
    elif scheme.zeros_less_one == "word":
        zeros = _unpacked(zeros + sum(1 << at for at in range(0, 32, bits)), bits)
    else:
        zeros = (_unpacked(zeros, bits, order) + bool(scheme.zeros_less_one)) & (2**bits - 1)
    stored = _in_words if bits <= 4 else Tensor.contiguous
    parts = {"qweight": stored(codes), "qzeros": stored(zeros), "scales": scales.contiguous()}
    return parts if groups is None else parts | {"qgroups": groups.int()}


def _unpacked(words: Tensor, bits: int, order: list[int] | None = None) -> Tensor:
    """Along each row, from the lowest bits of a word."""
    numbers = [((words >> at) & (2**bits - 1)).byte() for at in range(0, 32, bits)]
    return torch.stack([numbers[at] for at in order] if order else numbers, -1).flatten(-2)


def _in_words(codes: Tensor) -> Tensor:
    return (codes[:, ::2] + 16 * codes[:, 1::2]).contiguous().view(torch.int32)

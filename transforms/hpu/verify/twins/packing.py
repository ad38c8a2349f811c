"""Store a layer in few bits, as AutoAWQ, AutoGPTQ and llm-compressor do."""

from typing import NamedTuple

import torch
from torch import Tensor

from .shrinking import Settings

GROUP = 32
"""Smaller than in a published model, so that each of a twin's layers has several."""
_AWQ_COLUMNS = [0, 2, 4, 6, 1, 3, 5, 7]


class Stored(NamedTuple):
    parts: dict[str, Tensor]
    meant: Tensor
    """The weight for which they stand."""


class _Rounded(NamedTuple):
    """Each with a row for each output."""

    codes: Tensor
    scales: Tensor
    zeros: Tensor
    groups: Tensor
    meant: Tensor


def awq(weight: Tensor, settings: Settings) -> Stored:
    it = _rounded(weight, 4, settings.get("group_size") or settings["q_group_size"])
    codes, zeros = (
        _words(torch.unflatten(part.T, 1, (-1, 8))[..., _AWQ_COLUMNS].flatten(1), 4)
        for part in (it.codes, it.zeros)
    )
    return Stored({"qweight": codes, "qzeros": zeros, "scales": it.scales.T}, it.meant)


def gptq(weight: Tensor, settings: Settings) -> Stored:
    bits, group = settings["bits"], settings["group_size"]
    it = _rounded(weight, bits, group, settings.get("sym", True), settings.get("desc_act", False))
    is_first = "gptq_v2" not in (settings.get("checkpoint_format"), settings.get("format"))
    parts = {
        "qweight": _words(it.codes, bits).T,
        "qzeros": _words(it.zeros.T - int(is_first), bits),
        "scales": it.scales.T,
        "g_idx": it.groups,
    }
    return Stored(parts, it.meant)


def packed_tensors(weight: Tensor, numbers: Settings) -> Stored:
    bits, is_symmetric = numbers["num_bits"], numbers.get("symmetric", True)
    reorders = numbers.get("actorder") in (True, "group", "dynamic")
    it = _rounded(weight, bits, numbers.get("group_size"), is_symmetric, reorders)
    parts = {
        "weight_packed": _words(it.codes, bits),
        "weight_scale": it.scales,
        "weight_shape": torch.tensor(weight.shape),
    }
    parts |= {} if is_symmetric else {"weight_zero_point": _words(it.zeros.T, bits).T}
    return Stored(parts | ({"weight_g_idx": it.groups} if reorders else {}), it.meant)


def in_bytes(weight: Tensor, sharing: tuple[int, int], is_float: bool) -> Stored:
    """`sharing` is the shape of the weights that have one scale."""
    largest = torch.max_pool2d(weight.abs()[None], sharing, ceil_mode=True)[0]
    scales = largest.clamp(min=1e-6) / (448 if is_float else 127)
    spread = scales.kron(torch.ones(sharing))[: len(weight), : weight.shape[1]]
    scaled = weight / spread
    small = scaled.to(torch.float8_e4m3fn) if is_float else scaled.round().to(torch.int8)
    return Stored({"weight": small, "weight_scale": scales}, small.float() * spread)


def _rounded(
    weight: Tensor, bits: int, group: int | None, is_symmetric: bool = False, reorders: bool = False
) -> _Rounded:
    inputs, most = weight.shape[1], 2**bits - 1
    size = group if group and group > 0 else inputs
    order = torch.randperm(inputs) if reorders else torch.arange(inputs)
    low, high = torch.unflatten(weight[:, order], 1, (-1, size)).aminmax(dim=-1)
    if is_symmetric:
        high = torch.maximum(high, -low)
        low = -high
    scales = ((high - low) / most).clamp(min=1e-4).half()
    zeros = (-low / scales).round().clamp(1, most)  # GPTQ's first format cannot hold a zero
    if is_symmetric:
        zeros.fill_(2 ** (bits - 1))
    groups = order.argsort() // size
    scale, zero = scales[:, groups].float(), zeros[:, groups]
    codes = ((weight / scale).round() + zero).clamp(0, most)
    return _Rounded(codes.long(), scales, zeros.long(), groups.int(), (codes - zero) * scale)


def _words(numbers: Tensor, bits: int) -> Tensor:
    """Along each row, from the lowest bits of a word."""
    shifts = torch.arange(0, 32, bits)
    return (torch.unflatten(numbers, 1, (-1, len(shifts))) << shifts).sum(-1).int()

"""Habana's operator that widens weights of four bits, in plain PyTorch."""

import torch
from torch import Tensor

from .definitions import Definition


def widen(
    packed: Tensor,
    scale: Tensor,
    zero_point: Tensor | None,
    dtype: torch.dtype,
    groups: Tensor | None = None,
) -> Tensor:
    """`scale` and `zero_point` have a row for each group. By default those are runs of rows."""
    weights = _unpacked(packed)
    if groups is None:
        length, rest = divmod(len(weights), len(scale))
        if rest:
            raise RuntimeError(f"{len(weights)} rows do not make {len(scale)} equal groups")
        groups = torch.arange(len(weights), device=packed.device) // length
    if groups.shape != weights.shape[:1]:
        raise RuntimeError(f"{len(weights)} rows were given groups of shape {list(groups.shape)}")
    if zero_point is not None:
        zeros = zero_point if zero_point.is_floating_point() else _unpacked(zero_point)
        weights = weights - zeros.index_select(0, groups)
    return (weights.float() * scale.index_select(0, groups)).to(dtype)


def _unpacked(packed: Tensor) -> Tensor:
    """Each number of a row holds eight columns, the first in its lowest bits."""
    if packed.dtype is not torch.int32:
        raise RuntimeError(f"Gaudi takes four bits packed in int32, not in {packed.dtype}")
    shifts = torch.arange(0, 32, 4, dtype=torch.int32, device=packed.device)
    return (packed.unsqueeze(-1) >> shifts & 15).flatten(-2)


OPERATORS = (
    Definition(
        "convert_from_uint4(Tensor input, Tensor scale, Tensor? zero_point, ScalarType out_dtype, "
        "Tensor? group_index=None) -> Tensor",
        widen,
    ),
)

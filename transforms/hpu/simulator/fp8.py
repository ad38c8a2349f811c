"""Habana's operators for FP8, in plain PyTorch, with the range that the type has on a Gaudi 2."""

from collections.abc import Callable

import torch
from torch import Tensor

from .definitions import Definition
from .memory import refuse

FP8 = torch.float8_e4m3fn
LARGEST = 240.0  # elsewhere it is 448
WIDE = torch.float32, torch.bfloat16
Scale = Tensor | float | None


def cast(
    values: Tensor,
    scale: Scale = None,
    stochastic_rounding: bool = False,
    is_amax: bool = False,
    dtype: torch.dtype | None = None,
) -> tuple[Tensor, Tensor]:
    """Scale, saturate, and round to the nearest. The second result is empty."""
    if stochastic_rounding or is_amax or dtype is not FP8:
        refuse("cast to FP8 but to the nearest float8_e4m3fn, without the largest value")
    if values.dtype not in WIDE:
        raise RuntimeError(f"Gaudi casts no {values.dtype} to FP8")
    saturated = _scaled(values, scale).clamp(-LARGEST, LARGEST)
    return saturated.to(FP8), values.new_empty(0, dtype=torch.float32)


def cast_back(values: Tensor, scale: Scale, dtype: torch.dtype) -> Tensor:
    if dtype not in WIDE:
        raise RuntimeError(f"Gaudi casts no FP8 to {dtype}")
    return _scaled(widened(values).to(dtype), scale)


def _scaled(values: Tensor, scale: Scale) -> Tensor:
    if isinstance(scale, Tensor):
        scale = scale.to(values.dtype).expand_as(values)
    return values if scale is None else values * scale


def product(
    left: Tensor,
    transposes_left: bool,
    right: Tensor,
    transposes_right: bool,
    addend: Tensor | None,
    dtype: torch.dtype,
    left_scale: Scale = None,
    right_scale: Scale = None,
    bias: Tensor | None = None,
    accumulate: bool = False,
) -> Tensor:
    """The scales apply to the result: one number, or one for each row or each column."""
    left, right = widened(left), widened(right)
    result = (left.mT if transposes_left else left) @ (right.mT if transposes_right else right)
    for scale in left_scale, right_scale:
        if scale is not None:
            result *= scale
    if accumulate and addend is None:
        raise RuntimeError("an FP8 product was to accumulate, and was given no D")
    for term in bias, addend if accumulate else None:
        if term is not None:
            result += term
    return result.to(dtype)


def widened(values: Tensor) -> Tensor:
    """In float32. What other devices read as 256 to 448 is no number here."""
    if values.dtype is not FP8:
        raise RuntimeError(f"an FP8 operator was given {values.dtype}")
    wide = values.float()
    return wide.masked_fill(wide.abs() > LARGEST, torch.nan)


_HOW = "bool stochastic_rounding=False, bool is_amax=False, ScalarType? dtype=None"
_FACTORS = "Tensor A, bool trans_A, Tensor B, bool trans_B, Tensor? D, ScalarType out_dtype"
_TERMS = "Tensor? bias=None, bool accumulate=False"
_SCHEMAS: dict[str, Callable[..., object]] = {
    f"cast_to_fp8_v2(Tensor input, Tensor? scale=None, {_HOW}) -> (Tensor, Tensor)": cast,
    f"cast_to_fp8_v2.scalar(Tensor input, float scale, {_HOW}) -> (Tensor, Tensor)": cast,
    "cast_from_fp8(Tensor input, Tensor? scale, ScalarType out_dtype) -> Tensor": cast_back,
    "cast_from_fp8.scalar(Tensor input, float scale, ScalarType out_dtype) -> Tensor": cast_back,
    f"fp8_gemm_v2({_FACTORS}, Tensor? A_scale_inv=None, Tensor? B_scale_inv=None, {_TERMS}) "
    "-> Tensor": product,
    f"fp8_gemm_v2.scalar({_FACTORS}, float A_scale_inv, float B_scale_inv, {_TERMS}) "
    "-> Tensor": product,
}
OPERATORS = [Definition(*entry) for entry in _SCHEMAS.items()]

"""Habana's operators for FP8, in plain PyTorch, with the range that the type has on a Gaudi 2."""

import torch
from torch import Tensor

FP8 = torch.float8_e4m3fn
LARGEST = 240.0  # elsewhere it is 448

CAST, PRODUCT = "hpu::cast_to_fp8_v2", "hpu::fp8_gemm_v2"
CAST_SCHEMA = (
    "(Tensor input, Tensor? scale=None, bool stochastic_rounding=False, bool is_amax=False, "
    "ScalarType? dtype=None) -> (Tensor, Tensor)"
)
PRODUCT_SCHEMA = (
    "(Tensor A, bool trans_A, Tensor B, bool trans_B, Tensor? D, ScalarType out_dtype, "
    "Tensor? A_scale_inv=None, Tensor? B_scale_inv=None, Tensor? bias=None, "
    "bool accumulate=False) -> Tensor"
)


def register() -> None:
    """As on a card, the compiler sees one operator for each."""
    for name, schema, function in (CAST, CAST_SCHEMA, cast), (PRODUCT, PRODUCT_SCHEMA, product):
        torch.library.define(name, schema)
        torch.library.impl(name, ("cpu", "meta"), function)


def cast(
    values: Tensor,
    scale: Tensor | None = None,
    stochastic_rounding: bool = False,
    is_amax: bool = False,
    dtype: torch.dtype | None = None,
) -> tuple[Tensor, Tensor]:
    """Scale, saturate, and round to the nearest. The second result is empty."""
    if stochastic_rounding or is_amax or dtype is not FP8:
        raise NotImplementedError("the simulator only rounds to the nearest float8_e4m3fn")
    if values.dtype not in (torch.float32, torch.bfloat16):
        raise RuntimeError(f"Gaudi casts no {values.dtype} to FP8")
    if scale is not None:
        values = values * scale.to(values.dtype).expand_as(values)
    return values.clamp(-LARGEST, LARGEST).to(FP8), values.new_empty(0, dtype=torch.float32)


def product(
    left: Tensor,
    transposes_left: bool,
    right: Tensor,
    transposes_right: bool,
    addend: Tensor | None,
    dtype: torch.dtype,
    left_scale: Tensor | None = None,
    right_scale: Tensor | None = None,
    bias: Tensor | None = None,
    accumulate: bool = False,
) -> Tensor:
    """The scales apply to the result: one number, or one for each row or each column."""
    if accumulate:
        raise NotImplementedError("the simulator's FP8 product does not accumulate")
    left, right = widened(left), widened(right)
    result = (left.mT if transposes_left else left) @ (right.mT if transposes_right else right)
    for scale in left_scale, right_scale:
        if scale is not None:
            result *= scale
    return (result if bias is None else result.add_(bias)).to(dtype)


def widened(values: Tensor) -> Tensor:
    """In float32. What other devices read as 256 to 448 is no number here."""
    if values.dtype is not FP8:
        raise RuntimeError(f"an FP8 operator was given {values.dtype}")
    wide = values.float()
    return wide.masked_fill(wide.abs() > LARGEST, torch.nan)

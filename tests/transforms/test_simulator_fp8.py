"""The simulator's FP8 operators, against plain arithmetic."""

import pytest
import torch

from forge_transforms.hpu.simulator import experts, fp8


def test_a_cast_scales_rounds_to_even_and_saturates_as_on_a_gaudi_2():
    values = torch.tensor([8.5, 9.5, 150, -500])
    cast, _ = fp8.cast(values, torch.tensor(2.0), dtype=fp8.FP8)
    assert cast.float().tolist() == [16, 20, 240, -240]
    with pytest.raises(RuntimeError, match="casts no"):
        fp8.cast(values.half(), dtype=fp8.FP8)


def test_a_product_is_scaled_by_row_and_column_before_its_bias():
    left, right = torch.tensor([[1, 2], [3, 4]]), torch.tensor([[1, 0], [1, 1], [0, 2]])
    scales = torch.tensor([[1.0], [10]]), torch.tensor([1.0, 2, 3])
    operands = left.to(fp8.FP8), False, right.to(fp8.FP8), True
    result = fp8.product(*operands, None, torch.float32, *scales, torch.ones(3))
    assert result.tolist() == [[2, 7, 13], [31, 141, 241]]


def test_a_product_takes_only_fp8_in_the_range_of_a_gaudi_2():
    one, large = torch.ones(1, 1), torch.full((1, 1), 256).to(fp8.FP8)
    assert fp8.product(one.to(fp8.FP8), False, large, False, None, torch.float32).isnan()
    with pytest.raises(RuntimeError, match="was given"):
        fp8.product(one, False, large, False, None, torch.float32)


def test_experts_in_fp8_come_close_to_those_with_the_same_weights_widened():
    random = torch.Generator().manual_seed(0)
    shapes = (3, 32), (2, 64, 32), (2, 32, 32)
    small = [torch.randn(shape, generator=random).to(fp8.FP8) for shape in shapes]
    scales = [torch.rand(shape[:-1], generator=random) for shape in shapes]
    x, *wide = (it.float() * scale[..., None] for it, scale in zip(small, scales, strict=True))
    routes = torch.tensor([[2, 1], [0, 2], [3, 0]]), torch.rand(3, 2, generator=random)
    expected = experts.mixture_of_experts(x, *routes, *wide, True, "silu", 1, 2)
    result = experts.fp8_mixture_of_experts(
        small[0], *routes, *small[1:], *scales, True, "silu", 1, 2
    )
    assert (result - expected).norm() < 0.05 * expected.norm()

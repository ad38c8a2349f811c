"""The stand-ins for Habana's operators on FP8 and on four bits, against plain arithmetic."""

import pytest
import torch

FP8 = torch.float8_e4m3fn
hpu = torch.ops.hpu


@pytest.fixture(autouse=True)
def on_the_card():
    with torch.device("hpu"):
        yield


@pytest.fixture(params=[torch.tensor, float], ids=["tensor", "scalar"])
def scale(request):
    return request.param


def test_a_cast_scales_rounds_to_even_and_saturates_as_on_a_gaudi_2(scale):
    values = torch.tensor([8.5, 9.5, 150, -500])
    cast, _ = hpu.cast_to_fp8_v2(values, scale(2.0), False, False, FP8)
    assert cast.float().tolist() == [16, 20, 240, -240]
    with pytest.raises(RuntimeError, match="casts no"):
        hpu.cast_to_fp8_v2(values.half(), dtype=FP8)
    with pytest.raises(NotImplementedError, match="simulator"):
        hpu.cast_to_fp8_v2(values, scale(2.0), True, False, FP8)


def test_a_cast_back_multiplies_by_its_scale(scale):
    wide = hpu.cast_from_fp8(torch.tensor([3, -240, 256]).to(FP8), scale(0.5), torch.bfloat16)
    assert (wide.dtype, wide[:2].tolist(), wide[2].isnan()) == (torch.bfloat16, [1.5, -120], True)


def factors():
    left, right = torch.tensor([[1, 2], [3, 4]]), torch.tensor([[1, 0], [1, 1], [0, 2]])
    return left.to(FP8), False, right.to(FP8), True


def test_a_product_is_scaled_by_row_and_column_before_its_bias():
    scales = torch.tensor([[1.0], [10]]), torch.tensor([1.0, 2, 3])
    result = hpu.fp8_gemm_v2(*factors(), None, torch.float32, *scales, torch.ones(3))
    assert result.tolist() == [[2, 7, 13], [31, 141, 241]]


@pytest.mark.parametrize("accumulate", [False, True])
def test_a_product_takes_two_numbers_and_accumulates(scale, accumulate):
    operands = *factors(), torch.ones(2, 3), torch.float32, scale(0.5), scale(4.0), None
    result = hpu.fp8_gemm_v2(*operands, accumulate)
    assert (result - int(accumulate)).tolist() == [[2, 6, 8], [6, 14, 16]]


def test_a_product_takes_only_fp8_in_the_range_of_a_gaudi_2():
    one, large = torch.ones(1, 1), torch.full((1, 1), 256).to(FP8)
    assert hpu.fp8_gemm_v2(one.to(FP8), False, large, False, None, torch.float32).isnan()
    with pytest.raises(RuntimeError, match="was given"):
        hpu.fp8_gemm_v2(one, False, large, False, None, torch.float32)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_cache_in_fp8_gives_back_what_it_was_given(is_compiled):
    def through(cache, slots, values):
        cache.index_copy_(0, slots, hpu.cast_to_fp8_v2(values, 2.0, False, False, FP8)[0])
        return hpu.cast_from_fp8(cache.index_select(0, slots), 0.5, torch.float32)

    run = torch.compile(through, backend="hpu_backend", fullgraph=True, disable=not is_compiled)
    cache, values = torch.zeros(3, 2, dtype=FP8), torch.tensor([[1.0, 2], [3, 4]])
    assert torch.equal(run(cache, torch.tensor([1, -1]), values), values)
    assert cache.float().tolist() == [[0, 0], [2, 4], [6, 8]]


def test_experts_in_fp8_come_close_to_those_with_the_same_weights_widened():
    shapes = (3, 32), (2, 64, 32), (2, 32, 32)
    small = [torch.randn(shape).to(FP8) for shape in shapes]
    scales = [torch.rand(shape[:-1]) for shape in shapes]
    x, *wide = (it.float() * scale[..., None] for it, scale in zip(small, scales, strict=True))
    routes, how = (torch.tensor([[2, 1], [0, 2], [3, 0]]), torch.rand(3, 2)), (True, "silu", 1, 2)
    expected = hpu.mixture_of_experts(x, *routes, *map(list, wide), *how)
    result = hpu.mixture_of_experts(
        small[0], *routes, *map(list, small[1:]), scales[0], *map(list, scales[1:]), *how
    )
    assert (result - expected).norm() < 0.05 * expected.norm()


def packed(rows):
    """Written as hexadecimal digits, the first column last."""
    digits = ["".join(f"{it:x}" for it in row) for row in rows.tolist()]
    words = [[int(row[at : at + 8][::-1], 16) for at in range(0, len(row), 8)] for row in digits]
    return torch.tensor(words).int()


@pytest.mark.parametrize("zero_point", [packed, torch.Tensor.float, None])
@pytest.mark.parametrize("groups", [None, [1, 0, 0, 2, 1, 2]])
def test_four_bits_are_widened_by_the_group_of_each_row(groups, zero_point):
    weights, zeros, scales = (
        torch.randint(16, (6, 16)),
        torch.randint(16, (3, 16)),
        torch.rand(3, 16),
    )
    expected = [
        (row - (zeros[group] if zero_point else 0)) * scales[group]
        for row, group in zip(weights, groups or [0, 0, 1, 1, 2, 2], strict=True)
    ]
    given = packed(weights), scales, zero_point and zero_point(zeros), torch.bfloat16
    result = hpu.convert_from_uint4(*given, groups and torch.tensor(groups, dtype=torch.int32))
    assert torch.equal(result, torch.stack(expected).bfloat16())


@pytest.mark.parametrize(("scales", "groups"), [(4, None), (3, [0, 1])])
def test_groups_that_do_not_fit_the_rows_are_refused(scales, groups):
    given = torch.zeros(6, 1, dtype=torch.int32), torch.ones(scales, 8), None, torch.float32
    with pytest.raises(RuntimeError, match="6 rows"):
        hpu.convert_from_uint4(*given, groups and torch.tensor(groups))

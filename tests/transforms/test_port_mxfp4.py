import pytest
import torch

from forge_transforms.hpu.features.quantization.runtime.mxfp4 import widened


def test_each_byte_holds_two_weights_and_each_group_has_an_exponent():
    blocks = torch.tensor([[[[0x71], [0x2C]]]], dtype=torch.uint8)  # 0.5 and 6, then -2 and 1
    scales = torch.tensor([[[127, 125]]], dtype=torch.uint8)
    weights = dict(widened([("up_scales", scales), ("up_bias", None), ("up_blocks", blocks)]))
    assert [*weights] == ["up_bias", "up"]
    assert weights["up"].tolist() == [[[0.5], [6], [-0.5], [0.25]]]


def test_half_a_weight_is_named():
    with pytest.raises(ValueError, match="scales of up"):
        dict(widened([("up_blocks", None)]))

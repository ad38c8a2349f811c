import pytest

from forge import Status
from forge_transforms.hpu.features.quantization.plugin_fp8_bias import TRANSFORM
from tests.support.trees import apply, assert_drifts

PATH, BEFORE = TRANSFORM.example.path, TRANSFORM.example.before


@pytest.mark.parametrize("passed", ["bias=bias", "None, bias"])
def test_a_bias_in_its_place_needs_nothing(passed):
    code = BEFORE.replace("layer.weight, bias", f"layer.weight, {passed}")
    assert apply(TRANSFORM, {PATH: code})[0].status is Status.NOT_NEEDED


def test_a_call_without_the_bias_is_drift():
    code = BEFORE.replace("layer.weight, bias", "layer.weight")
    assert_drifts(TRANSFORM, {PATH: code}, "the bias as the last argument")

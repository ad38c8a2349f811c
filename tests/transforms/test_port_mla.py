import pytest

from forge_transforms.hpu.features.mla.port_mla import LAYER, TRANSFORM
from forge_transforms.hpu.recipes import ATTENTION
from tests.support.toy_plugin import forged

pytestmark = pytest.mark.usefixtures("all_code_is_known")


def test_vllms_wrapper_builds_the_plugins_layer():
    text = forged(TRANSFORM, LAYER)
    assert "Wrapper" not in text
    assert ".MLAAttention = HPUMLAAttention" in text


def test_the_kernels_leave_the_weights_alone():
    assert "split(self.weight)" not in forged(TRANSFORM, ATTENTION)

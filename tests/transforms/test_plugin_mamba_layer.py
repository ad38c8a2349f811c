import pytest

from forge_transforms.hpu.features.hybrid.plugin_mamba_layer import TRANSFORM
from forge_transforms.hpu.recipes import MIXER
from tests.support.toy_plugin import assert_drifts, forged

pytestmark = pytest.mark.usefixtures("all_code_is_known")


def test_vllms_constructor_builds_the_layer():
    text = forged(TRANSFORM, MIXER)
    assert "__init__" not in text
    assert "factors[..., :width], factors[..., width:]" in text


def test_multipliers_that_are_cut_another_way_are_drift():
    assert_drifts(TRANSFORM, "factors[:width], factors[width:]", "factors.split(width)", "[")

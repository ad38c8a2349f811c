import math

import pytest

from forge import Status
from forge_transforms.hpu.runtime import ropes
from forge_transforms.hpu.vllm_fixes.yarn_scale import LAYER, ROPES, TRANSFORM
from tests.support.trees import assert_drifts, assert_unchanged


def test_settings_without_the_factor_are_drift():
    code = TRANSFORM.example.before.replace("attn_factor", "other")
    assert_drifts(TRANSFORM, {ROPES: code}, "a factor for attention")


def test_a_layer_that_reads_the_scale_needs_nothing():
    module, _, name = LAYER.rpartition(".")
    code = f"class {name}:\n    def __init__(self, mscale_all_dim): ..."
    layer = {f"{module.replace('.', '/')}.py": code}
    assert (
        assert_unchanged(TRANSFORM, ROPES, TRANSFORM.example.before, layer).status
        is Status.NOT_NEEDED
    )


@pytest.mark.parametrize(
    ("settings", "scale"),
    [
        ({}, 1.2),
        ({"mscale": 0.5}, 1.2),
        ({"mscale": 0.5, "mscale_all_dim": 2.0}, 1.1 / 1.4),
        ({"mscale": 1.0, "mscale_all_dim": 1.0, "attention_factor": 2.0}, 2.0),
    ],
)
def test_the_factor_corrects_the_default_scale(settings, scale):
    rope, default = {"factor": math.e**2, **settings}, 1.2
    assert ropes.yarn_scale(rope).get("attn_factor", 1) * default == pytest.approx(scale)

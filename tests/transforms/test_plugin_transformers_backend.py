from forge_transforms.hpu.plugin_fixes.plugin_transformers_backend import TRANSFORM
from tests.support.trees import assert_drifts


def test_a_runner_that_finishes_its_model_another_way_is_drift():
    code = TRANSFORM.example.before.replace("apply_model_specific_patches", "finish")
    assert_drifts(TRANSFORM, {TRANSFORM.example.path: code}, "apply_model_specific_patches")

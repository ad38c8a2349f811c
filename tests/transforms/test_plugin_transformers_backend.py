from forge_transforms.hpu.features.models.plugin_transformers_backend import TRANSFORM
from tests.support.toy_plugin import assert_drifts, forged


def test_the_inputs_are_flattened_before_the_plugins_patches():
    assert "flatten_for_backend(self.model)\n        apply_model_specific" in forged(TRANSFORM)


def test_a_runner_that_finishes_its_model_another_way_is_drift():
    assert_drifts(TRANSFORM, "apply_model_specific_patches(self)", "finish(self)", "apply_model")

from forge_transforms.hpu.plugin_fixes.plugin_fast_sampler import RUNNER_FILE, TRANSFORM
from tests.support.trees import assert_drifts


def test_a_runner_that_samples_elsewhere_is_drift():
    code = TRANSFORM.example.before.replace("_run_sampling", "_sample")
    assert_drifts(TRANSFORM, {RUNNER_FILE: code}, "HPUModelRunner._run_sampling")

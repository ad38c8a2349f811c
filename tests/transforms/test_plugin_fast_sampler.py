from forge_transforms.hpu.features.sampling.plugin_fast_sampler import TRANSFORM
from forge_transforms.hpu.recipes import WORKER
from tests.support.toy_plugin import assert_drifts, forged


def test_the_worker_makes_a_runner_with_the_fast_draws():
    text = forged(TRANSFORM, WORKER)
    assert "class ForgedRunner(\n    FastDraws,\n    HPUModelRunner,\n):" in text
    assert "self.model_runner = ForgedRunner(" in text


def test_a_worker_that_makes_another_runner_is_drift():
    assert_drifts(TRANSFORM, "= HPUModelRunner(", "= make_runner(", "a call of")

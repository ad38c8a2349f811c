from forge_transforms.hpu.features.pooling.plugin_pooling import TRANSFORM
from forge_transforms.hpu.recipes import WORKER
from tests.support.toy_plugin import assert_drifts, forged, run


def test_the_step_is_the_behaviours(all_code_is_known):
    text = forged(TRANSFORM)
    assert "if self.is_pooling_model:\n            return self._pooling_step(work)\n" in text
    assert "_prepare_inputs_for_pooling" not in text


def test_an_unknown_step_drifts():
    assert_drifts(TRANSFORM, "", "", "the known _prepare_inputs_for_pooling")
    assert_drifts(TRANSFORM, "", "", "the known HPUModelRunner.execute_model")


def test_the_gate_is_told_that_the_removed_method_may_have_no_caller(all_code_is_known):
    assert "$_._prepare_inputs_for_pooling" in run(TRANSFORM)[0].gone


def test_only_a_plugin_that_misreads_blocks_is_reported(all_code_is_known):
    outcome, texts = run(TRANSFORM, "def _set_fetch_by_id", "def other")
    assert [left.feature for left in outcome.left] == ["chunked pooling without prefix caching"]
    assert "WholePrompts" in texts[WORKER.path]

    outcome, texts = run(TRANSFORM)
    assert not outcome.left
    assert "WholePrompts" not in texts[WORKER.path]

from forge_transforms.hpu.plugin_fixes.plugin_pooling import TRANSFORM
from tests.support.trees import apply, assert_drifts

PATH, BEFORE = TRANSFORM.example.path, TRANSFORM.example.before


def test_an_unknown_step_drifts():
    assert_drifts(TRANSFORM, {PATH: BEFORE}, "the known inputs for pooling")


def test_another_caller_of_the_removed_method_drifts(all_code_is_known):
    code = BEFORE.replace("self.model)", "self.model); self._prepare_inputs_for_pooling(None)")
    assert_drifts(TRANSFORM, {PATH: code}, "a known use of _prepare_inputs_for_pooling")


def test_only_a_plugin_that_misreads_blocks_is_reported(all_code_is_known):
    outcome, _ = apply(TRANSFORM, {PATH: BEFORE})
    assert [left.feature for left in outcome.left] == ["chunked pooling without prefix caching"]

    gathering = {"vllm_gaudi/attention/backends/hpu_attn.py": "def _set_fetch_by_id(): ..."}
    outcome, texts = apply(TRANSFORM, {PATH: BEFORE} | gathering)
    assert not outcome.left
    assert "expect_whole_prompts" not in texts[PATH]

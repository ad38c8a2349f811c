import pytest

from forge import Status
from forge_transforms.hpu.plugin_fixes.plugin_sampler import RUNNER_FILE, TRANSFORM
from tests.support.trees import apply, assert_drifts, assert_rewrites

BEFORE, AFTER = TRANSFORM.example.before, TRANSFORM.example.after
SAMPLES_TOO = "\n    def {}(self, logits):\n        return {}.sampler(logits, None)\n"


def test_keyword_arguments_are_the_same_call():
    old, new = "sampler(logits_device, ", "sampler(logits=logits_device, sampling_metadata="
    assert_rewrites(TRANSFORM, RUNNER_FILE, BEFORE.replace(old, new), AFTER)


def test_the_sampler_of_another_object_is_left_alone():
    other = SAMPLES_TOO.format("propose", "self.drafter")
    assert_rewrites(TRANSFORM, RUNNER_FILE, BEFORE + other, AFTER + other)


def test_the_unified_attention_path_is_reported_as_left():
    code = BEFORE + SAMPLES_TOO.format("unified_execute_model", "self")
    outcome, _ = apply(TRANSFORM, {RUNNER_FILE: code})
    assert outcome.status is Status.APPLIED
    assert [finding.line for finding in outcome.left] == [code.count("\n")]


def test_a_new_way_to_the_sampler_is_drift():
    code = BEFORE + SAMPLES_TOO.format("sample_fast", "self")
    assert_drifts(TRANSFORM, {RUNNER_FILE: code}, "only by _run_sampling")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("_run_sampling", "_sample", "one definition of HPUModelRunner._run_sampling"),
        ("pad_to, logits_requests", "pad_to", "the ids of their requests"),
        ("self.sampler(", "self.choose(", "one call of self.sampler"),
        ("sampler(logits_device,", "sampler(logits_device[:1],", "self.sampler(logits_device"),
        ("out = self.sampler(", "out = 1, self.sampler(", "assigned or returned"),
        ("tokens, metadata): ...", "tokens, metadata): return metadata", "only the sampler uses"),
        ("if drafts:", "if drafts and metadata.all_greedy:", "only the sampler uses"),
        ("out = self.rejection_sampler", "kept = self.rejection_sampler", "$output = "),
        ("if grammar:", "if self.is_strict:", "by a grammar alone"),
    ],
)
def test_drift(old, new, expected):
    assert old in BEFORE
    assert_drifts(TRANSFORM, {RUNNER_FILE: BEFORE.replace(old, new)}, expected)

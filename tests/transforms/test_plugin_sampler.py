import pytest

from forge import Status
from forge_transforms.hpu.features.sampling.plugin_sampler import TRANSFORM
from forge_transforms.hpu.recipes import PACKAGE, RUNNER
from tests.support.toy_plugin import assert_drifts, forged, run

pytestmark = pytest.mark.usefixtures("all_code_is_known")
LOADING = "    def load_model(self):\n"


def with_method(name, owner):
    method = f"    def {name}(self, logits):\n        return {owner}.sampler(logits, None)\n\n"
    return {"old": LOADING, "new": method + LOADING}


def test_the_step_samples_through_the_behaviour():
    text = forged(TRANSFORM)
    assert "out = self._sample(rows, finishing)" in text
    assert "out = self._sample(rows, ids)\n        sampled = out\n" in text
    assert "accepted = self._accepted(sampled)" in text
    assert "logprobs=self._logprobs()" in text


def test_what_it_replaces_is_deleted():
    outcome, texts = run(TRANSFORM)
    gone = (
        "_run_sampling",
        "rejection_sampler",
        "structured_output",
        "metadata, hidden",
        "changed",
    )
    assert [word for word in gone if word in texts[RUNNER.path]] == []
    assert outcome.removed == {"vllm_gaudi/v1/sample/hpu_rejection_sampler.py"}
    assert "rejection" not in texts[PACKAGE.path]


def test_the_sampler_of_another_object_is_left_alone():
    assert "self.drafter.sampler(" in forged(TRANSFORM, **with_method("propose", "self.drafter"))


def test_unified_attention_is_reported_as_left_and_keeps_what_it_needs():
    outcome, texts = run(TRANSFORM, **with_method("unified_execute_model", "self"))
    assert outcome.status is Status.APPLIED
    assert [it.feature for it in outcome.left] == ["sampling options under unified attention"]
    assert "RejectionSampler(self.sampler)" in texts[RUNNER.path]
    assert not outcome.removed


def test_a_new_way_to_the_sampler_is_drift():
    assert_drifts(TRANSFORM, *with_method("sample_fast", "self").values(), "only by _run_sampling")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("ids, 1, finishing)", "ids, 1)", "self._run_sampling("),
        ("out = self.rejection_sampler(", "other = self.rejection_sampler(", "$tokens = "),
        ("if grammar is not None:", "if self.is_strict:", "use_structured_output = True"),
        ("if self.use_structured_output:", "while self.use_structured_output:", "only chooses"),
    ],
)
def test_drift(old, new, expected):
    assert_drifts(TRANSFORM, old, new, expected)

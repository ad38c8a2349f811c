import pytest

from forge_transforms.hpu.features.sampling.plugin_prompt_logprobs import TRANSFORM
from tests.support.toy_plugin import assert_drifts, forged

pytestmark = pytest.mark.usefixtures("all_code_is_known")


def test_each_prefill_is_scored_at_once():
    text = forged(TRANSFORM)
    assert "scores |= self._score_prompts(work, ids, hidden)" in text
    assert "kept" not in text
    assert "self.sampler = Sampler()" not in text


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("hidden[row]", "hidden[row].float()", "num_prompt_logprobs"),
        ("dict(kept, work)", "dict(others, work)", "$kept = {}"),
    ],
)
def test_drift(old, new, expected):
    assert_drifts(TRANSFORM, old, new, expected)

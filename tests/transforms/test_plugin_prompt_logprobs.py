import pytest

from forge_transforms.hpu.plugin_fixes.plugin_prompt_logprobs import RUNNER_FILE, TRANSFORM
from tests.support.trees import assert_drifts


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("hidden[row]", "hidden[row].float()", "num_prompt_logprobs"),
        ("        return", "        self.keep(kept)\n        return", "for prompt logprobs alone"),
        ("(kept, work)", "({}, work)", "_get_prompt_logprobs_dict"),
    ],
)
def test_drift(old, new, expected):
    assert_drifts(TRANSFORM, {RUNNER_FILE: TRANSFORM.example.before.replace(old, new)}, expected)

import pytest

from forge_transforms.hpu.plugin_fixes.plugin_streamed_input import TRANSFORM
from tests.support.trees import assert_drifts, tidy

PATH, BEFORE = TRANSFORM.example.path, tidy(TRANSFORM.example.before)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("scheduled_new_reqs", "others", "a loop over the new requests"),
        ("(new)\n", "(new)\n            print(new.id in self.requests)\n", "for unknown"),
        ("condense", "compact", "condense"),
    ],
)
def test_drift(old, new, expected):
    assert_drifts(TRANSFORM, {PATH: BEFORE.replace(old, new)}, expected)

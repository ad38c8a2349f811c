import pytest

from forge import Status
from forge_transforms.hpu.plugin_fixes.plugin_hybrid_prefill import TRANSFORM
from tests.support.trees import apply, assert_drifts, tidy

PATH, BEFORE = TRANSFORM.example.path, tidy(TRANSFORM.example.before)


@pytest.mark.parametrize(
    ("test", "status"), [("> 0", Status.NOT_NEEDED), ("and self.caches", Status.DRIFTED)]
)
def test_a_rule_of_the_plugins_own(test, status):
    rule = f"if self.num_mamba_like_layers {test}:\n            return False\n        return"
    assert apply(TRANSFORM, {PATH: BEFORE.replace("return", rule)})[0].status is status


def test_the_older_name_of_the_count():
    _, texts = apply(TRANSFORM, {PATH: BEFORE.replace("_like", "")})
    assert "if self.num_mamba_layers and" in texts[PATH]


def test_no_count_drifts():
    assert_drifts(TRANSFORM, {PATH: BEFORE.replace("mamba", "other")}, "counts its Mamba layers")

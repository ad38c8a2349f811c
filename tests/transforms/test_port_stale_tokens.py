from forge import Status
from forge_transforms.hpu.porting.port_stale_tokens import TRANSFORM
from forge_transforms.hpu.recipes import SCHEDULER
from tests.support.toy_plugin import assert_drifts, forged, run


def test_a_stale_token_is_passed_on():
    text = forged(TRANSFORM, SCHEDULER)
    assert "(self, it, ids, is_stale=False):\n        if not is_stale and it.num_output" in text
    assert "(it, ids, is_stale=is_stale)" in text
    assert "discard" not in text


def test_a_scheduler_that_passes_all_keywords_on_needs_nothing():
    assert run(TRANSFORM, "self, it, ids", "self, it, ids, **more")[0].status is Status.NOT_NEEDED


def test_another_test_for_stray_tokens_is_drift():
    assert_drifts(TRANSFORM, "placeholders == 0", "placeholders < 1", "num_output_placeholders")

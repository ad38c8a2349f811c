from forge import Status
from forge_transforms.hpu.plugin_ports.port_stale_tokens import TRANSFORM
from tests.support.porting import assert_example_drifts, port

PATH, BEFORE = TRANSFORM.example.path, TRANSFORM.example.before


def test_a_scheduler_that_passes_all_keywords_on_needs_nothing():
    outcome, _ = port(TRANSFORM, {PATH: BEFORE.replace("self, it, ids", "self, it, ids, **more")})
    assert outcome.status is Status.NOT_NEEDED


def test_another_test_for_stray_tokens_is_drift():
    assert_example_drifts(TRANSFORM, "== 0", "< 1", "num_output_placeholders")

from forge_transforms.hpu.plugin_ports.port_health import TRANSFORM
from tests.support.porting import assert_example_drifts

PATH, BEFORE = TRANSFORM.example.path, TRANSFORM.example.before


def test_a_worker_with_a_probe_of_its_own_is_drift():
    own = "class HPUWorker:\n                def probe_forward(self): ...\n"
    assert_example_drifts(TRANSFORM, "class HPUWorker:\n", own, "no method probe_forward")

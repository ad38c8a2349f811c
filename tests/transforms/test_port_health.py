from forge_transforms.hpu.features.health.port_health import TRANSFORM
from forge_transforms.hpu.recipes import WORKER
from tests.support.toy_plugin import forged


def test_the_worker_gets_the_probe():
    assert "class HPUWorker(ProbesForward, WorkerBase):" in forged(TRANSFORM, WORKER)

from forge_transforms.hpu.features.sampling.port_sampler import TRANSFORM
from forge_transforms.hpu.recipes import WORKER
from tests.support.toy_plugin import forged


def test_the_runner_makes_no_sampler_and_no_processors():
    text = forged(TRANSFORM)
    assert "InputBatch(8)" in text
    assert "build_logitsprocs" not in text
    assert "import Sampler" not in text
    assert "SlotProcessors" in forged(TRANSFORM, WORKER)

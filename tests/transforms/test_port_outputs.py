from forge_transforms.hpu.porting.port_outputs import TRANSFORM
from forge_transforms.hpu.recipes import WORKER
from tests.support.toy_plugin import forged


def test_the_runner_answers_in_the_form_and_the_worker_adapts_it():
    assert "return Answer(scores, " in forged(TRANSFORM)
    assert forged(TRANSFORM, WORKER).count("return self.adapter.output(") == 2

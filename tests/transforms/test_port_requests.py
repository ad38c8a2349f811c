import pytest

from forge_transforms.hpu.porting.port_requests import TRANSFORM
from tests.support.toy_plugin import assert_drifts, forged, run

pytestmark = pytest.mark.usefixtures("all_code_is_known")


def test_a_new_request_brings_its_output_and_a_dummy_one_has_the_form():
    text = forged(TRANSFORM)
    assert "output_token_ids=new.output_token_ids" in text
    assert 'self.dummy = NewRequest(req_id="0")' in text


def test_a_runner_that_gives_new_requests_an_output_is_drift():
    assert_drifts(TRANSFORM, "ids=[]", "ids=new.output", "start with no output")


def test_each_field_that_the_runner_reads_must_be_in_the_form():
    outcome, _ = run(TRANSFORM, "work.known:", "scheduler_output.novelties:")
    assert "vllm._forge.plugin.step.Step.novelties" in outcome.needs

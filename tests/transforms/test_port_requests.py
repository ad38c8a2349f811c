from forge_transforms.hpu.plugin_ports.port_requests import TRANSFORM
from tests.support.porting import assert_example_drifts, ported

PATH, BEFORE = TRANSFORM.example.path, TRANSFORM.example.before
WARM_UP = """
from vllm.v1.core.sched.output import NewRequestData

dummy = NewRequestData(
    req_id=0,
    prompt_token_ids=tokens,
)
"""


def test_a_runner_that_gives_new_requests_an_output_is_drift():
    assert_example_drifts(TRANSFORM, "=[]", "=new.output", "start with no output")


def test_a_dummy_request_prefills_its_prompt():
    text = ported(TRANSFORM, PATH, WARM_UP)
    assert text.endswith("    prompt_token_ids=tokens,\n    prefill_token_ids=tokens,\n)\n")

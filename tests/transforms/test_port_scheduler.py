import pytest

from forge import Status
from forge_transforms.hpu.features.batching.port_scheduler import TRANSFORM
from forge_transforms.hpu.recipes import SCHEDULER
from tests.support.porting import LATER
from tests.support.toy_plugin import forged, run


def test_the_copies_go(all_code_is_known):
    text = forged(TRANSFORM, SCHEDULER)
    assert [it for it in ("def schedule", "invalid_blocks", "_with_output") if it in text] == [
        "_with_output"
    ]


@pytest.mark.parametrize(
    ("counter", "copy"),
    [("num_cached_tokens", "def schedule"), ("num_external_computed_tokens", "invalid_blocks")],
)
def test_a_copy_stays_while_its_counter_does(all_code_is_known, counter, copy):
    vllm = LATER | {"vllm/v1/request.py": f"class Request:\n    {counter}: int\n"}
    assert copy in forged(TRANSFORM, SCHEDULER, vllm=vllm)


def test_a_copy_that_does_more_is_drift():
    assert run(TRANSFORM)[0].status is Status.DRIFTED

import sys
from types import SimpleNamespace as Object

import pytest

from benchmarks.contenders import Params
from forge import Status
from forge_transforms.hpu.runtime import dead_ends
from forge_transforms.hpu.vllm_fixes.dead_ends import ENGINE, SCHEDULER, STOPS, TRANSFORM
from tests.support.toy_requests import FILES
from tests.support.trees import apply

TREE = FILES | {STOPS: TRANSFORM.example.before}
ONLY_THE_END = {"allowed_token_ids": [1], "min_tokens": 3, "all_stop_token_ids": {1}}


@pytest.fixture(autouse=True)
def statuses(monkeypatch):
    names = Object(FINISHED_ERROR="error", FINISHED_STOPPED="stop")
    monkeypatch.setitem(sys.modules, "vllm.v1.request", Object(RequestStatus=names))


def request(output, status="running", grammar=None, **params):
    params = Object(**vars(Params(**params)), stop_token_ids=[])
    known = {"output_token_ids": output, "structured_output_request": grammar}
    return Object(sampling_params=params, status=status, stop_reason=None, **known)


def test_the_check_comes_after_the_grammars_and_before_the_request_is_freed():
    texts = apply(TRANSFORM, TREE)[1]
    order = "accept_tokens", "is_stuck(it, tokens, self.vllm_config)", "_handle_stopped_request"
    assert sorted(order, key=texts[SCHEDULER].index) == [*order]
    assert texts[ENGINE].index("raise stuck") < texts[ENGINE].index("yield answer")


def test_a_request_that_is_freed_elsewhere_is_drift():
    moved = FILES[SCHEDULER].replace("        if done:\n        ", "if done:\n")
    assert apply(TRANSFORM, TREE | {SCHEDULER: moved})[0].status is Status.DRIFTED


@pytest.mark.parametrize("token", [0, 1])
def test_a_token_from_a_row_that_had_none_is_dropped(token):
    it, new = request([token], **ONLY_THE_END), [token]
    assert dead_ends.is_stuck(it, new, None)
    assert (it.status, new) == ("error", [])
    assert it.stop_reason.startswith("allowed_token_ids and min_tokens together leave no token")


def test_the_end_of_thinking_is_forced_past_the_other_rules():
    it = request([7], thinking_token_budget=0, **ONLY_THE_END)
    config = Object(reasoning_config=Object(reasoning_end_token_ids=[7]))
    assert not dead_ends.is_stuck(it, [7], config)


def test_an_error_of_a_grammar_alone_is_not_the_requests_fault():
    assert not dead_ends.is_stuck(request([5], "error", structured_outputs="a"), [5], None)
    assert dead_ends.error_in([Object(finish_reason="error", stop_reason=None)]) is None


@pytest.mark.parametrize(
    ("grammar", "stops"),
    [(None, False), (Object(reasoning_ended=False), False), (Object(reasoning_ended=None), True)],
    ids=["no grammar", "still thinking", "a grammar"],
)
def test_only_a_grammar_in_force_stops_before_min_tokens(grammar, stops):
    assert dead_ends.completes_grammar(request([1], grammar=grammar, **ONLY_THE_END)) == stops

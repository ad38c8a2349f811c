from types import SimpleNamespace
from unittest import mock

from forge_transforms.hpu.features.batching.plugin_streamed_input import TRANSFORM
from forge_transforms.hpu.features.batching.runtime.streamed import StreamedInput
from tests.support.toy_plugin import assert_drifts, runner_with


def test_a_runner_that_keeps_requests_elsewhere_is_drift():
    assert_drifts(TRANSFORM, "self.requests[new.id] =", "self.known[new.id] =", "self.requests")


def test_a_request_that_comes_again_gives_up_its_row_first():
    batch = mock.Mock(remove_request={"a": 0, "c": 2}.get)
    stock = type("Stock", (), {"_update_states": lambda *_: batch.condense.call_args})
    step = SimpleNamespace(scheduled_new_reqs=[SimpleNamespace(req_id=id) for id in "abc"])
    runner = runner_with(StreamedInput, stock, input_batch=batch)
    assert runner._update_states(step) == mock.call([2, 0])

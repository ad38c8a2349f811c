from types import SimpleNamespace

import pytest
import torch

from forge_transforms.hpu.features.batching.plugin_inputs import TRANSFORM
from forge_transforms.hpu.features.batching.runtime.inputs import KnownTokens
from forge_transforms.hpu.recipes import BATCH, WORKER
from tests.support.porting import LATER
from tests.support.toy_plugin import assert_drifts, forged, runner_with

pytestmark = pytest.mark.usefixtures("all_code_is_known")


def test_all_that_is_computed_again_is_prompt():
    assert "if new.num_computed_tokens + 1 < new.num_tokens:" in forged(TRANSFORM, BATCH)


def test_every_message_passes_the_adapter():
    text = forged(TRANSFORM, WORKER)
    assert "work = self.adapter.step(work)" in text
    assert text.count("return self.adapter.output(") == 2
    assert "initialize_kv_cache(self.adapter.caches(caches))" in text


def test_the_runner_takes_a_preempted_request_as_a_new_one():
    text = forged(TRANSFORM)
    assert "keys() - work.resumed_req_ids" in text
    assert "replace_blocks" not in text


def test_on_a_later_vllm_the_ports_hook_the_adapter_in():
    assert "adapter" not in forged(TRANSFORM, WORKER, vllm=LATER)


def test_another_use_of_the_scheduled_requests_is_drift():
    assert_drifts(TRANSFORM, "in work.known:", "in staying:", "who stays")


@pytest.mark.parametrize(("before", "wanted"), [(None, 7), ({"a": 0}, 7), ({"b": 0, "a": 1}, 0)])
def test_the_hosts_tokens_are_uploaded_only_if_the_device_lacks_one(before, wanted):
    stock = type("Stock", (), {"_create_decode_input_data": lambda self, *_: self.input_ids_hpu})
    runner = runner_with(KnownTokens, stock, use_async_scheduling=True)
    runner.input_batch = SimpleNamespace(req_ids=["a", "b", "prompt"], prev_req_id_to_index=before)
    runner.input_ids_cpu, runner.input_ids_hpu = torch.tensor([7]), torch.tensor([0])
    assert runner._create_decode_input_data(2, None, None, None, "a step") == wanted

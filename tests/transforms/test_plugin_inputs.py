from types import SimpleNamespace

import pytest
import torch

from forge_transforms.hpu.plugin_fixes.plugin_inputs import BATCH_FILE, RUNNER_FILE, TRANSFORM
from forge_transforms.hpu.runtime.steps import upload_known_tokens
from tests.support.trees import assert_drifts, assert_rewrites

RUNNER = TRANSFORM.example.before
BATCH = """
    class InputBatch:
        def add_request(self, new, row, length):
            if new.num_computed_tokens == 0:
                self.num_prompt_tokens[row] = length + len(new.output_token_ids)
"""


def test_all_that_is_computed_again_is_prompt():
    after = BATCH.replace("== 0", "+ 1 < new.num_tokens")
    assert_rewrites(TRANSFORM, BATCH_FILE, BATCH, after, {RUNNER_FILE: RUNNER})


def test_another_use_of_the_scheduled_requests_is_drift():
    runner = f"{RUNNER}        self.count(staying)\n"
    assert_drifts(TRANSFORM, {RUNNER_FILE: runner, BATCH_FILE: BATCH}, "who stays")


@pytest.mark.parametrize(("before", "wanted"), [(None, 7), ({"a": 0}, 7), ({"b": 0, "a": 1}, 0)])
def test_the_hosts_tokens_are_uploaded_only_if_the_device_lacks_one(before, wanted):
    batch = SimpleNamespace(req_ids=["a", "b", "a prompt"], prev_req_id_to_index=before)
    runner = SimpleNamespace(
        input_batch=batch, input_ids_cpu=torch.tensor([7]), input_ids_hpu=torch.tensor([0])
    )
    upload_known_tokens(runner, 2)
    assert runner.input_ids_hpu == wanted

"""A request that comes again with more of its prompt has one row in the batch."""

from unittest import mock

import torch

from . import expect
from ._stand_in import bare_runner, batch_of_requests
from ._support import worker_context


def probe() -> None:
    from vllm import SamplingParams

    with worker_context(), torch.device("cpu"):
        runner = bare_runner(
            requests={},
            input_batch=batch_of_requests(),
            uses_mrope=False,
            _compact_gdn_group_ids=(),
        )
        for prompt in ([5, 6], [5, 6, 7, 8]):
            part = mock.Mock(
                req_id="stream",
                prompt_token_ids=prompt,
                prefill_token_ids=prompt,
                sampling_params=SamplingParams(temperature=0),
                pooling_params=None,
                lora_request=None,
                block_ids=([1],),
                num_computed_tokens=len(prompt) - 2,
            )
            plan = mock.MagicMock(scheduled_new_reqs=[part], num_scheduled_tokens={"stream": 2})
            runner._update_states(plan)
    rows = runner.input_batch.req_ids
    expect(rows == ["stream"], f"a streamed request has {len(rows)} rows: the engine would end")

"""After a full warm-up, a shape that it lacked is compiled, and a known one skips its guards."""

import os
from typing import Any
from unittest import mock

import torch

from ....verify.probes import expect
from ....verify.probes._scripted import scripted
from ._warm_up import warm_up


def probe() -> None:
    os.environ["VLLM_FULL_WARMUP"] = "true"
    embed = torch.compile(lambda ids: ids[:, :, None] + 0.0, backend="hpu_backend", dynamic=False)
    skipped = []

    def forward(input_ids: torch.Tensor, **_: Any) -> Any:
        skipped.append(torch._dynamo.eval_frame._stance.skip_guard_eval_unsafe)
        return embed(input_ids)

    with scripted(asynchronous=False, enforce_eager=True) as script:
        runner = script.runner
        runner.model.forward = forward
        runner.skip_warmup = False
        buckets = mock.Mock(prompt_buckets=[(1, 1, 0)], decode_buckets=[(1, 1, 1)])
        with mock.patch.object(runner, "bucketing_manager", buckets):
            warm_up(script.worker)
        for name in ("first", "second"):
            script.add(name, [10, 11, 12])
            script.step({name: 3})
            expect(script.requests[name].output == [13], "a new shape gave a wrong token")
    expect(skipped[-1], "VLLM_FULL_WARMUP no longer skips the guards of a known shape")

"""Experts run by vLLM's own forward pass, with no look-up of their layer."""

from unittest import mock

from ....verify.probes import expect
from ....verify.probes._support import only_if_ported
from ....verify.serving.oracle import Oracle


def probe() -> None:
    only_if_ported()
    from vllm.model_executor.layers.fused_moe.runner import moe_runner

    forward = moe_runner.MoERunner.forward
    expect(forward.__module__ == moe_runner.__name__, "experts run by a copy of an earlier vLLM's")
    oracle = Oracle("experts")
    with mock.patch.object(moe_runner, "get_layer_from_name", side_effect=LookupError):
        oracle.expect_right_answer()

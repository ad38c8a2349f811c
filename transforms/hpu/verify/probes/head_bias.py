"""Phi-3.5-MoE hands the bias of its output layer on."""

from unittest import mock

from . import NotNeeded, expect
from ._support import has_module


def probe() -> None:
    if not has_module("vllm.model_executor.models.phimoe"):
        raise NotNeeded("vLLM has no model of its own for it")
    from vllm.model_executor.models.phimoe import PhiMoEForCausalLM

    model = mock.Mock()
    PhiMoEForCausalLM.compute_logits(model, mock.Mock())
    call = model.logits_processor.call_args
    given = *call.args, *call.kwargs.values()
    expect(model.lm_head.bias in given, "Phi-3.5-MoE's logits lack their bias")

"""A layer of experts loads its router's bias."""

from importlib import import_module
from typing import Any
from unittest import mock

import torch

from . import NotNeeded, expect
from ._support import has_module

RUNNER = "vllm.model_executor.layers.fused_moe.runner.moe_runner"
BIAS = "e_score_correction_bias"


def probe() -> None:
    runner: Any = getattr(import_module(RUNNER), "MoERunner", None) if has_module(RUNNER) else None
    if not hasattr(runner, "load_weights"):
        raise NotNeeded("each model loads its experts itself")
    layer, bias = mock.Mock(), torch.zeros(2)
    layer.named_parameters.return_value = [(BIAS, bias)]
    layer.routed_experts.load_weights = lambda weights: [name for name, _ in weights]
    list(runner.load_weights(layer, [(BIAS, torch.ones(2))]))
    expect(bias.all(), "a router's bias that lies among the experts is dropped")

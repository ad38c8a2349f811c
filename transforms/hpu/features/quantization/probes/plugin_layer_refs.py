"""A deleted layer is freed, though the plugin's quantisers wrap its weight loaders again."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from ....verify.probes import expect
from ....verify.probes._reload import Layer, expect_collected, expect_restored, vllm_parameter
from ....verify.probes._support import worker_context


def probe() -> None:
    from vllm_gaudi.extension import ops

    rescale = ops.gaudi_weight_wrapper
    synchronise = getattr(ops, "synced_weight_loader", lambda loader: loader)
    with worker_context():
        plain = _check("with a synchronised loader", synchronise)
        rescaled = _check("with an fp8 loader", rescale)
        both = _check("with a synchronised fp8 loader", lambda load: synchronise(rescale(load)))
    expect(torch.equal(plain, torch.ones_like(plain)), "synchronising changed the weights")
    expect(torch.equal(rescaled, both), "a restored fp8 loader no longer rescales")


def _check(kind: str, wrap: Callable[[Any], Any]) -> torch.Tensor:
    make = functools.partial(Layer, lambda layer: vllm_parameter(wrap(layer.load)))
    expect_collected(make, kind)
    return expect_restored(make, kind)

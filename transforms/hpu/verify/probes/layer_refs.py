"""A deleted layer is freed, though the platform wraps its weight loaders in closures."""

import functools

import torch

from ._reload import Layer, expect_collected, expect_restored, vllm_parameter
from ._support import worker_context


def probe_real_layer() -> None:
    from vllm.model_executor.layers.linear import ColumnParallelLinear

    with worker_context():
        expect_collected(lambda: ColumnParallelLinear(16, 8, bias=True), "of vLLM's")


def probe_each_kind_of_loader() -> None:
    from vllm.model_executor.utils import set_weight_attrs

    def with_attribute(loader: object) -> torch.nn.Parameter:
        weight = torch.nn.Parameter(torch.zeros(2), requires_grad=False)
        set_weight_attrs(weight, {"weight_loader": loader})
        return weight

    kinds = {
        "with a vLLM parameter": lambda layer: vllm_parameter(layer.load),
        "with a plain parameter": lambda layer: with_attribute(layer.load),
        "with a partial": lambda layer: with_attribute(functools.partial(layer.load)),
    }
    with worker_context():
        for kind, make_weight in kinds.items():
            expect_collected(functools.partial(Layer, make_weight), kind)
            expect_restored(functools.partial(Layer, make_weight), kind)

"""The plugin's router scales the chosen experts' weights only if the layer asks for it."""

from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch

from . import expect


def probe() -> None:
    from vllm_gaudi.ops.hpu_fused_moe import HPUUnquantizedFusedMoEMethod as Method

    for route in (Method.apply_monolithic, Method.forward_oot):
        expect(_total_weight(route, True) == 1, "the experts' weights are not normalised")
        expect(_total_weight(route, False) == 0.5, "norm_topk_prob=false is ignored")


def _total_weight(route: Any, renormalize: bool) -> float:
    """Of two experts out of four that are equally good."""
    tokens = torch.zeros(1, 4, device="hpu")
    layer = mock.Mock(
        top_k=2,
        renormalize=renormalize,
        use_grouped_topk=False,
        custom_routing_function=None,
        activation="silu",
        moe_config=SimpleNamespace(dp_size=1, is_sequence_parallel=False),
        dp_size=1,
    )
    layer.moe_op.return_value = tokens
    route(mock.Mock(model_type="olmoe"), layer, tokens, tokens)
    return float(layer.moe_op.call_args.args[2].sum())

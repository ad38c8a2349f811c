"""The plugin's router scales the chosen experts' weights only if the layer asks for it."""

import contextlib
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch

from ....verify.probes import expect


def probe() -> None:
    from vllm_gaudi.ops.hpu_fused_moe import HPUUnquantizedFusedMoEMethod as Method

    for route in (Method.apply_monolithic, Method.forward_oot):
        expect(_total_weight(route, True) == 1, "the experts' weights are not normalised")
        expect(_total_weight(route, False) == 0.5, "norm_topk_prob=false is ignored")


def probe_bias() -> None:
    from vllm_gaudi.ops import hpu_fused_moe

    if not hasattr(hpu_fused_moe, "select_experts_from_routed"):
        return
    method = object.__new__(Method := hpu_fused_moe.HPUUnquantizedFusedMoEMethod)
    vars(method).update(has_moe_quant_config=False, model_type="ernie4_5_moe")
    method.moe = SimpleNamespace(has_bias=False)
    layer = _layer(
        e_score_correction_bias=torch.tensor([0.0, 1, 0, 1], device="hpu"),
        routed_scaling_factor=1.0,
        scoring_func="softmax",
    )
    # Only the start of the hook is of interest, and the rest needs real weights.
    base = mock.patch.object(Method.__base__, "process_weights_after_loading", side_effect=EOFError)
    with base, contextlib.suppress(EOFError):
        method.process_weights_after_loading(layer)
    logits = torch.tensor([[1.0, 0, 1, 0]], device="hpu")
    method.apply_monolithic(layer, logits, logits)
    chosen = sorted(layer.moe_op.call_args.args[1][0].tolist())
    expect(chosen == [1, 3], "a router's bias is ignored")


def _total_weight(route: Any, renormalize: bool) -> float:
    """Of two experts out of four that are equally good."""
    tokens = torch.zeros(1, 4, device="hpu")
    layer = _layer(renormalize=renormalize)
    route(mock.Mock(model_type="olmoe", moe=SimpleNamespace(has_bias=False)), layer, tokens, tokens)
    return float(layer.moe_op.call_args.args[2].sum())


def _layer(**settings: object) -> Any:
    layer = mock.Mock(
        top_k=2,
        apply_router_weight_on_input=False,
        use_grouped_topk=False,
        custom_routing_function=None,
        activation="silu",
        moe_config=SimpleNamespace(dp_size=1, is_sequence_parallel=False),
        dp_size=1,
        **settings,
    )
    layer.moe_op.return_value = torch.zeros(1, 4, device="hpu")
    return layer

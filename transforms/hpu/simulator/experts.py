"""Habana's operator for a mixture of experts, in plain PyTorch."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from . import fp8
from .definitions import Definition, like_first

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "gelu": functional.gelu,
    "relu": functional.relu,
    "silu": functional.silu,
}


def mixture_of_experts(
    hidden_states: Tensor,
    expert_routing_table: Tensor,
    router_weights: Tensor,
    w12: Sequence[Tensor],
    w3: Sequence[Tensor],
    permuted_weights: bool,
    activation: str,
    experts_min: int,
    experts_max: int,
    *tuning: int,
) -> Tensor:
    """The weighted sum over those of each token's experts whose weights are given."""
    activate = _activation(activation)
    total = torch.zeros_like(hidden_states, dtype=torch.float32)
    for expert, first, second in zip(range(experts_min, experts_max + 1), w12, w3, strict=True):
        if permuted_weights:
            first, second = first.T, second.T
        tokens, choices = torch.where(expert_routing_table == expert)
        gate, up = (hidden_states[tokens] @ first).chunk(2, -1)
        output = (activate(gate) * up) @ second
        total.index_add_(0, tokens, output.float() * router_weights[tokens, choices, None])
    return total.to(hidden_states.dtype)


def biased_mixture_of_experts(
    hidden_states: Tensor,
    expert_routing_table: Tensor,
    router_weights: Tensor,
    w12: Sequence[Tensor],
    w3: Sequence[Tensor],
    w12_biases: Sequence[Tensor],
    w3_biases: Sequence[Tensor],
    *,
    permuted_weights: bool,
    experts_min: int,
    experts_max: int,
    alpha: float = 1.702,
    limit: float = 7.0,
    **tuning: int,
) -> Tensor:
    """The same with gpt-oss's activation, whose two inputs lie in alternate columns."""
    total = torch.zeros_like(hidden_states, dtype=torch.float32)
    held = zip(range(experts_min, experts_max + 1), w12, w12_biases, w3, w3_biases, strict=True)
    for expert, first, first_bias, second, second_bias in held:
        if permuted_weights:
            first, second = first.T, second.T
        tokens, choices = torch.where(expert_routing_table == expert)
        both = hidden_states[tokens] @ first + first_bias
        gate, up = both[:, ::2].clamp(max=limit), both[:, 1::2].clamp(-limit, limit)
        output = (gate * torch.sigmoid(alpha * gate) * (up + 1)) @ second + second_bias
        total.index_add_(0, tokens, output.float() * router_weights[tokens, choices, None])
    return total.to(hidden_states.dtype)


def fp8_mixture_of_experts(
    hidden_states: Tensor,
    expert_routing_table: Tensor,
    router_weights: Tensor,
    w12: Sequence[Tensor],
    w3: Sequence[Tensor],
    scale: Tensor,
    w12_scales: Sequence[Tensor],
    w3_scales: Sequence[Tensor],
    permuted_weights: bool,
    activation: str,
    experts_min: int,
    experts_max: int,
    *tuning: int,
) -> Tensor:
    """The same in FP8. Between the two products, each token is scaled to the type's range."""
    activate = _activation(activation)
    states, scale = hidden_states, scale.reshape(-1, 1)
    total = torch.zeros_like(hidden_states, dtype=torch.float32)
    held = zip(range(experts_min, experts_max + 1), w12, w12_scales, w3, w3_scales, strict=True)
    for expert, first, first_scale, second, second_scale in held:
        how = permuted_weights, None, torch.bfloat16
        gate, up = fp8.product(states, False, first, *how, scale, first_scale).chunk(2, -1)
        inner = activate(gate) * up
        inner_scale = (inner.abs().amax(-1, keepdim=True).float() + 1e-8) / fp8.LARGEST
        inner, _ = fp8.cast(inner, 1 / inner_scale, dtype=fp8.FP8)
        output = fp8.product(inner, False, second, *how, inner_scale, second_scale)
        tokens, choices = torch.where(expert_routing_table == expert)
        total.index_add_(0, tokens, output[tokens].float() * router_weights[tokens, choices, None])
    return total.bfloat16()


def _activation(name: str) -> Callable[[Tensor], Tensor]:
    if name not in ACTIVATIONS:
        raise RuntimeError(f"Gaudi's experts have no activation {name!r}")
    return ACTIVATIONS[name]


_ROUTED = "Tensor hidden_states, Tensor expert_routing_table, Tensor router_weights"
_WEIGHTS = "Tensor[] w12, Tensor[] w3"
_HELD = "int experts_min, int experts_max, int chunk_size=0, int total_experts=0"
OPERATORS = (
    Definition(
        f"mixture_of_experts.fused_weights({_ROUTED}, {_WEIGHTS}, bool permuted_weights, "
        f"str activation, {_HELD}) -> Tensor",
        mixture_of_experts,
        like_first,
    ),
    Definition(
        f"mixture_of_experts.bias_fused_weights({_ROUTED}, {_WEIGHTS}, Tensor[] w12_bias, "
        f"Tensor[] w3_bias, *, bool permuted_weights, {_HELD}, float alpha=1.702, float limit=7.0) "
        "-> Tensor",
        biased_mixture_of_experts,
        like_first,
    ),
    Definition(
        f"mixture_of_experts.fp8_fused_weights_dynamic({_ROUTED}, {_WEIGHTS}, "
        "Tensor d_scale_hidden_states, Tensor[] d_scale_w12, Tensor[] d_scale_w3, "
        f"bool permuted_weights, str activation, {_HELD}) -> Tensor",
        fp8_mixture_of_experts,
        lambda x, *rest: torch.empty_like(x, dtype=torch.bfloat16),
    ),
)

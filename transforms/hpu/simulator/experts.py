"""Habana's operator for a mixture of experts, in plain PyTorch."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

NAME = "hpu::mixture_of_experts.fused_weights"
SCHEMA = (
    "(Tensor hidden_states, Tensor expert_routing_table, Tensor router_weights, Tensor[] w12, "
    "Tensor[] w3, bool permuted_weights, str activation, int experts_min, int experts_max, "
    "int chunk_size=0, int total_experts=0) -> Tensor"
)
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "gelu": functional.gelu,
    "relu": functional.relu,
    "silu": functional.silu,
}


def register() -> None:
    """As on a card, the compiler sees one operator, whose result has the shape of its input."""
    torch.library.define(NAME, SCHEMA)
    torch.library.impl(NAME, "cpu", mixture_of_experts)
    torch.library.impl(NAME, "meta", lambda hidden_states, *rest: torch.empty_like(hidden_states))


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
    if activation not in ACTIVATIONS:
        raise RuntimeError(f"Gaudi's experts have no activation {activation!r}")
    total = torch.zeros_like(hidden_states, dtype=torch.float32)
    for expert, first, second in zip(range(experts_min, experts_max + 1), w12, w3, strict=True):
        if permuted_weights:
            first, second = first.T, second.T
        tokens, choices = torch.where(expert_routing_table == expert)
        gate, up = (hidden_states[tokens] @ first).chunk(2, -1)
        output = (ACTIVATIONS[activation](gate) * up) @ second
        total.index_add_(0, tokens, output.float() * router_weights[tokens, choices, None])
    return total.to(hidden_states.dtype)

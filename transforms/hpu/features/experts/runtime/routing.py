"""What a layer of experts says of its routing, and Intel's code does not read."""

from typing import Protocol

import torch


class Routed(Protocol):
    apply_router_weight_on_input: bool
    custom_routing_function: object
    e_score_correction_bias: object
    num_expert_group: int | None
    routed_scaling_factor: float
    scoring_func: str
    topk_group: int | None
    use_grouped_topk: bool


def use_one_group(layer: Routed) -> None:
    """The plain router knows only softmax. With one group, the grouped one chooses as it should."""
    has_bias = layer.e_score_correction_bias is not None
    is_plain = not (layer.use_grouped_topk or layer.custom_routing_function)
    if is_plain and (has_bias or layer.scoring_func != "softmax"):
        layer.use_grouped_topk, layer.num_expert_group, layer.topk_group = True, 1, 1
        if not has_bias:  # vLLM's plain router scales only where there is one
            layer.routed_scaling_factor = 1.0


def weighed(
    layer: Routed, tokens: torch.Tensor, experts: torch.Tensor, weights: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Gaudi's operator weighs an expert's output. Llama 4 weighs the input of its one expert."""
    if not layer.apply_router_weight_on_input:
        return tokens, experts, weights
    return tokens * weights.to(tokens.dtype), experts, torch.ones_like(weights)

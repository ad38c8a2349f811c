"""Intel's plain router knows only softmax. Its grouped one knows every score, and a bias."""

from typing import Protocol


class Routed(Protocol):
    custom_routing_function: object
    e_score_correction_bias: object
    num_expert_group: int | None
    routed_scaling_factor: float
    scoring_func: str
    topk_group: int | None
    use_grouped_topk: bool


def use_one_group(layer: Routed) -> None:
    """With all experts in one group, the grouped router chooses as a plain one."""
    has_bias = layer.e_score_correction_bias is not None
    is_plain = not (layer.use_grouped_topk or layer.custom_routing_function)
    if is_plain and (has_bias or layer.scoring_func != "softmax"):
        layer.use_grouped_topk, layer.num_expert_group, layer.topk_group = True, 1, 1
        if not has_bias:  # vLLM's plain router scales only where there is one
            layer.routed_scaling_factor = 1.0

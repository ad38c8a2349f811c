"""Random weights that hide nothing, and on which rounding to bfloat16 matters little.

A new model's norms and biases are constants, its attention is even and its states fade at once, so
an engine could ignore any of them unseen.
"""

import re
from collections.abc import Sequence
from typing import Any

import torch

from .shrinking import EXPERTS

Network = Any  # a model of transformers

TOWER = re.compile(r"vision|visual|audio|projector|connector")
_ROUTER = re.compile(r"(gate|router|wg)(\.(proj|layer|wg|classifier))?(\.weight)?$")
_SCORE_BIAS = re.compile(r"e_score_correction_bias|expert_bias")
# Further apart than any two scores. The best two lie in different groups, and the better group
# lacks the best.
_SCORE_BIASES = (0.0, 2, 14, 4, 12, 10, 0, 2)
_SCORE_SPREAD, _LOGIT_SPREAD, _SINK = 1.5, 1.5, 6.0


@torch.no_grad()
def randomise(network: Network, sample: Sequence[int]) -> None:
    torch.manual_seed(0)
    weights = {
        name: it
        for name, it in network.state_dict().items()
        if it.is_floating_point() and not TOWER.search(name)
    }
    # A norm multiplies by its weight, or by one more if that starts as zero.
    offsets = {
        it.data_ptr(): float(not it.any()) for name, it in weights.items() if _is_norm(name, it)
    }
    for name, weight in weights.items():
        weight.copy_(_drawn(name, weight) - offsets.get(weight.data_ptr(), 0))

    def scale(weight: torch.Tensor, factor: float) -> None:
        offset = offsets.get(weight.data_ptr(), 0)
        weight.add_(offset).mul_(factor).sub_(offset)

    tokens = torch.tensor([sample])
    embeddings = network.get_input_embeddings().weight
    first = network(tokens, output_hidden_states=True, use_cache=False).hidden_states[0]
    scale(embeddings, 1 / float(first.std()))
    for name in _route_by_token(network, weights, offsets):
        scale(
            weights[name], _LOGIT_SPREAD / _input_spread(network, name.rpartition(".")[0], tokens)
        )
    for layer in network.modules():
        if found := _query_gain(layer):
            scale(*found)
    last = _last_norm(network, tokens, offsets)
    for _ in range(2):  # a soft cap makes the first try fall short
        scale(last, _LOGIT_SPREAD / float(network(tokens, use_cache=False).logits.std()))
    for name, weight in network.state_dict().items():
        if weight.is_floating_point() and TOWER.search(name):
            weights[name] = weight.copy_(_drawn_for_tower(name, weight))
    # One by one, since a cast of the whole would round the rotary frequencies too.
    for weight in weights.values():
        weight.copy_(weight.bfloat16())


def _is_norm(name: str, weight: torch.Tensor) -> bool:
    return bool(re.search(r"(norm|ln_|\.ln)[^.]*\.weight$", name)) and bool(
        (weight == weight.flatten()[0]).all()
    )


def _drawn(name: str, weight: torch.Tensor) -> torch.Tensor:
    noise = torch.randn(weight.shape)
    if _is_norm(name, weight):
        # With signs, a head that is tied to the embeddings does not just repeat the last token.
        return (1 + noise / 10) * torch.randn(weight.shape).sign()
    if name.endswith("A_log"):
        return torch.rand(weight.shape) * 5 - 6
    if name.endswith("sinks"):
        return _SINK + noise / 2
    if _SCORE_BIAS.search(name) and weight.numel() == EXPERTS:
        return torch.tensor(_SCORE_BIASES).view(weight.shape)
    if name.endswith("bias"):
        return noise / 10
    if weight.dim() > 1:
        return noise / float(weight.shape[-1] ** 0.5)
    return weight * (1 + noise / 10)


def _drawn_for_tower(name: str, weight: torch.Tensor) -> torch.Tensor:
    noise = torch.randn(weight.shape)
    if "pos" in name and weight.dim() > 1:
        return noise / 2
    if weight.dim() > 1:
        return noise / float(weight[0].numel() ** 0.5)
    return weight + noise / 10


def _query_gain(layer: Any) -> tuple[torch.Tensor, float] | None:
    """What makes each head look at a few tokens, whatever the model scales its scores by."""
    size = getattr(layer, "qk_head_dim", None) or getattr(layer, "head_dim", None)
    if size and isinstance(getattr(layer, "scaling", None), float):
        for name in ("q_norm", "query_layernorm", "q_layernorm", "q_proj", "q_b_proj"):
            if (weight := getattr(getattr(layer, name, None), "weight", None)) is not None:
                return weight, _SCORE_SPREAD / (layer.scaling * size**0.5)
    return None


def _route_by_token(
    network: Network, weights: dict[str, torch.Tensor], offsets: dict[int, float]
) -> list[str]:
    """Rounding must not change the experts, so routers read channels that no layer writes.

    Gives the names of their weights.
    """
    embeddings = network.get_input_embeddings().weight
    count, width = embeddings.shape
    routers = [
        name
        for name, it in weights.items()
        if _ROUTER.search(name) and it.shape == (EXPERTS, width)
    ]
    if not routers:
        return []
    spread = float(embeddings.std())
    for name, weight in weights.items():
        if weight.shape == (width,) and not name.endswith("bias"):
            weight[:EXPERTS] = 1 - offsets.get(weight.data_ptr(), 0)
        elif weight.shape[:1] == (width,) and weight.dim() <= 2:
            weight[:EXPERTS] = 0
        elif re.search("down_proj|w2|output_linear", name):
            weight.movedim(1 if weight.shape[1:2] == (width,) else -1, 0)[:EXPERTS] = 0
    orders = torch.rand(count, EXPERTS).argsort() - (EXPERTS - 1) / 2
    embeddings[:, :EXPERTS] = orders * spread / 2
    for router in routers:
        weights[router].copy_(torch.eye(EXPERTS, width)[torch.randperm(EXPERTS)])
    return routers


def _input_spread(network: Network, router: str, tokens: torch.Tensor) -> float:
    """Of the channels that it reads. A router whose layer only lends its weight is not seen."""
    spreads = [1.0]

    def note(_: object, inputs: tuple[torch.Tensor, ...]) -> None:
        spreads.extend(float(it[..., :EXPERTS].std()) for it in inputs[:1])

    with network.get_submodule(router).register_forward_pre_hook(note):
        network(tokens, use_cache=False)
    return spreads[-1]


def _last_norm(network: Network, tokens: torch.Tensor, offsets: dict[int, float]) -> torch.Tensor:
    """Its weight, or that of the head where the model has no such norm."""
    head = network.get_output_embeddings().weight
    if head is not network.get_input_embeddings().weight:
        return torch.as_tensor(head)
    ran = [head]

    def note(layer: torch.nn.Module, *_: object) -> None:
        ran.extend(it for it in layer.parameters(recurse=False) if it.data_ptr() in offsets)

    with torch.nn.modules.module.register_module_forward_hook(note):
        network(tokens, use_cache=False)
    return torch.as_tensor(ran[-1])

"""Ways to draw a token from a row of logits, which are right for any settings.

Tokens with equal logits are kept or dropped together.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch

from ....runtime.sampling.bias_kernel import MASKED
from .noise import Noise

BLOCK = 128


class Knobs(NamedTuple):
    """A column for each setting."""

    temperature: torch.Tensor
    kth: torch.Tensor  # top_k - 1; the last place of the vocabulary where there is no top_k
    top_p: torch.Tensor
    log_min_p: torch.Tensor | None  # may be None if no row has min_p


class Method(NamedTuple):
    draw: Callable[[torch.Tensor, Knobs, Noise], torch.Tensor]
    fits: Callable[[int, float], bool]  # by top_k, which is 0 where there is none, and top_p
    example: tuple[int, float]
    knows_min_p: bool = False


def greedy(logits: torch.Tensor) -> torch.Tensor:
    return logits.argmax(1)


def without_unlikely(logits: torch.Tensor, knobs: Knobs) -> torch.Tensor:
    """Apply min_p."""
    if knobs.log_min_p is None:
        return logits
    floor = logits.amax(1, keepdim=True) + knobs.temperature * knobs.log_min_p
    return logits.masked_fill(logits < floor, MASKED)


def filtered(logits: torch.Tensor, knobs: Knobs) -> torch.Tensor:
    """After the temperature, top_k and top_p, by vLLM's sort of the whole vocabulary."""
    from vllm.v1.sample.ops.topk_topp_sampler import apply_top_k_top_p_pytorch

    logits = logits / knobs.temperature
    kept = apply_top_k_top_p_pytorch(logits.clone(), knobs.kth[:, 0] + 1, knobs.top_p[:, 0])
    # Which of the tokens that tie the sort keeps may depend on the batch.
    floor = kept.masked_fill(kept == MASKED, torch.inf).amin(1, keepdim=True)
    return logits.masked_fill(logits < floor, MASKED)


def whole_blocks(rows: torch.Tensor, block: int, fill: float) -> torch.Tensor:
    missing = -rows.shape[1] % block
    return torch.nn.functional.pad(rows, (0, missing), value=fill) if missing else rows


def in_vocab(ids: torch.Tensor, vocab_size: int, block: int) -> torch.Tensor:
    """Not those that fill the last block. They come up if a request masks every token."""
    return ids.clamp_(max=vocab_size - 1) if vocab_size % block else ids


def draw_from(weights: torch.Tensor, noise: Noise, times: int = 1) -> torch.Tensor:
    """[rows, times] independent tokens. A block is drawn first, which saves most of the noise."""
    num_rows, vocab_size = weights.shape
    blocks = whole_blocks(weights, BLOCK, 0).view(num_rows, -1, BLOCK)
    num_blocks = blocks.shape[1]
    places = torch.arange(times * (num_blocks + BLOCK), device=weights.device)
    of_blocks, within = noise.at(places).view(num_rows, times, -1).tensor_split([num_blocks], 2)
    block = (blocks.sum(2).unsqueeze(1) * of_blocks).argmax(2)
    chosen = blocks.gather(1, block.unsqueeze(2).expand_as(within))
    return in_vocab(chosen.mul_(within).argmax(2).add_(block, alpha=BLOCK), vocab_size, BLOCK)


def from_all(logits: torch.Tensor, knobs: Knobs, noise: Noise) -> torch.Tensor:
    return draw_from((logits / knobs.temperature).softmax(1), noise)[:, 0]


def from_sorted(logits: torch.Tensor, knobs: Knobs, noise: Noise) -> torch.Tensor:
    return draw_from(filtered(logits, knobs).softmax(1), noise)[:, 0]


METHODS = (
    Method(from_all, lambda top_k, top_p: not top_k and top_p == 1, (0, 1.0)),
    Method(from_sorted, lambda top_k, top_p: True, (0, 0.1)),
)

"""Ways to draw a token from a row of logits, which are right for any settings.

Tokens with equal logits are kept or dropped together. The logits may have the model's type, and
all arithmetic is in float32.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch

from ....runtime.sampling.bias_kernel import MASKED
from .noise import Seeded, fresh

BLOCK = 128
# Up to so many logits, fewer operators save more time than fewer passes over them would.
FEW_LOGITS = 2**24


class Knobs(NamedTuple):
    """A column for each setting, or None if no row has it."""

    temperature: torch.Tensor
    kth: torch.Tensor | None = None  # top_k - 1; without a top_k, the vocabulary's last place
    top_p: torch.Tensor | None = None
    log_min_p: torch.Tensor | None = None


Draw = Callable[[torch.Tensor, Knobs, Seeded | None], torch.Tensor]


class Method(NamedTuple):
    draw: Draw
    fits: Callable[[int, float], bool]  # by top_k, which is 0 where there is none, and top_p
    example: tuple[int, float]
    knows_min_p: bool = False
    gains_by_compiling: bool = False  # if the logits are many


def without_unlikely(logits: torch.Tensor, knobs: Knobs) -> torch.Tensor:
    """Apply min_p."""
    if knobs.log_min_p is None:
        return logits
    floor = logits.amax(1, keepdim=True) + knobs.temperature * knobs.log_min_p
    return logits.masked_fill(logits < floor, MASKED)


def filtered(logits: torch.Tensor, knobs: Knobs) -> torch.Tensor:
    """Apply top_k and top_p, by a sort of the whole vocabulary."""
    if knobs.kth is None and knobs.top_p is None:
        return logits
    ranked, last = logits.sort().values, logits.shape[1] - 1
    if knobs.kth is not None:
        floor = ranked.gather(1, last - knobs.kth)
    if knobs.top_p is not None:
        if knobs.kth is not None:
            ranked.masked_fill_(ranked < floor, MASKED)
        below = (ranked / knobs.temperature).softmax(1).cumsum(1)
        first = torch.searchsorted(below, 1 - knobs.top_p, right=True).clamp_(max=last)
        floor = ranked.gather(1, first)
    return logits.masked_fill(logits < floor, MASKED)


def whole_blocks(rows: torch.Tensor, block: int, fill: float) -> torch.Tensor:
    missing = -rows.shape[1] % block
    return torch.nn.functional.pad(rows, (0, missing), value=fill) if missing else rows


def in_vocab(ids: torch.Tensor, vocab_size: int, block: int) -> torch.Tensor:
    """Not those that fill the last block. They come up if a request masks every token."""
    return ids.clamp_(max=vocab_size - 1) if vocab_size % block else ids


def noise_of_draws(
    seeded: Seeded | None, shape: tuple[int, ...], vocab_size: int, device: torch.device
) -> Sequence[torch.Tensor]:
    """For each draw: the variates of the blocks, and those of a block's tokens."""
    sizes = -(-vocab_size // BLOCK), BLOCK
    if seeded is None:
        noise = fresh((*shape, sum(sizes)), device)
    else:
        noise = seeded.at(torch.arange(shape[-1] * sum(sizes), device=device)).view(*shape, -1)
    return noise.split_with_sizes(sizes, -1)


def draw_from(weights: torch.Tensor, seeded: Seeded | None, times: int = 1) -> torch.Tensor:
    """[rows, times, 1] independent tokens. A block is drawn first, which saves most noise."""
    num_rows, vocab_size = weights.shape
    blocks = whole_blocks(weights, BLOCK, 0).view(num_rows, -1, BLOCK)
    if seeded and seeded.ready:
        of_blocks, within = seeded.ready
    else:
        of_blocks, within = noise_of_draws(seeded, (num_rows, times), vocab_size, weights.device)
    block = (blocks.sum(2).unsqueeze(1) / of_blocks).argmax(2, keepdim=True)
    chosen = blocks.gather(1, block.expand_as(within)).div_(within)
    return in_vocab(chosen.argmax(2, keepdim=True).add_(block, alpha=BLOCK), vocab_size, BLOCK)


def from_all(logits: torch.Tensor, knobs: Knobs, seeded: Seeded | None) -> torch.Tensor:
    if seeded is None and logits.numel() <= FEW_LOGITS:
        # The same race between the logarithms needs no softmax.
        noise = fresh(logits.shape, logits.device).log_()
        return logits.addcmul(noise, knobs.temperature, value=-1).argmax(1)
    return draw_from((logits / knobs.temperature).softmax(1), seeded).flatten()


def from_sorted(logits: torch.Tensor, knobs: Knobs, seeded: Seeded | None) -> torch.Tensor:
    return from_all(filtered(logits, knobs), knobs, seeded)


METHODS = (
    Method(from_all, lambda k, p: not k and p == 1, (0, 1.0), gains_by_compiling=True),
    Method(from_sorted, lambda k, p: True, (513, 0.1)),
)

"""Ways to draw a token under top_k or top_p that sort no vocabulary."""

import torch

from .bias_kernel import MASKED
from .draws import Knobs, Method, draw_from, in_blocks, take_blocks
from .noise import Noise

WINDOWS = 64, 256, 1024
HALVINGS = 3, 4, 6
# The chance that no candidate lies in the nucleus is below what a float32 probability resolves.
NEGLIGIBLE = 2.0**-24
_BLOCK = 64


def _best(logits: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Like `topk`. The best tokens lie in as many blocks, those whose maxima are highest."""
    if logits.shape[1] <= 2 * count * _BLOCK:
        return logits.topk(min(count, logits.shape[1]))
    blocks = in_blocks(logits, _BLOCK, MASKED)
    chosen = blocks.amax(2).topk(count, sorted=False).indices
    values, places = take_blocks(blocks, chosen).flatten(1).topk(count)
    ids = (places % _BLOCK).add_(chosen.gather(1, places // _BLOCK), alpha=_BLOCK)
    return values, ids.clamp_(max=logits.shape[1] - 1)


def window(size: int) -> Method:
    """For top_k up to half of `size`. The other half holds the tokens that tie with the k-th."""

    def from_window(logits: torch.Tensor, knobs: Knobs, noise: Noise) -> torch.Tensor:
        values, ids = _best(logits, size)
        weights = ((values - values[:, :1]) / knobs.temperature).exp()  # the first is 1
        floor = torch.maximum(weights.gather(1, knobs.top_k - 1), knobs.min_p)
        weights = weights * (weights >= floor)
        sums = weights.cumsum(1)
        last = (sums < knobs.top_p * sums[:, -1:]).sum(1, keepdim=True)
        scores = noise.at(ids) * weights * (weights >= weights.gather(1, last))
        return ids.gather(1, scores.argmax(1, keepdim=True))[:, 0]

    return Method(from_window, lambda k, p: 0 < k <= size // 2, (size // 2, 0.9), knows_min_p=True)


def nucleus(halvings: int) -> Method:
    """For top_p alone: draw candidates from all tokens, and take the first in the nucleus.

    A token is in it if the likelier ones weigh less than top_p. That takes a pass over the row,
    but holds for all candidates down to some point, which a binary search finds.
    """
    count = 2**halvings - 1

    def from_nucleus(logits: torch.Tensor, knobs: Knobs, noise: Noise) -> torch.Tensor:
        weights = (logits / knobs.temperature).softmax(1)
        candidates = draw_from(weights, noise, count)
        drawn = weights.gather(1, candidates)
        # The likeliest token is always inside. It is taken only if no candidate is.
        top, likeliest = weights.max(1, keepdim=True)
        ranked = torch.cat((top, drawn.topk(count).values), 1)
        last = torch.zeros_like(likeliest)
        for step in reversed(range(halvings)):
            tried = last + 2**step
            above = torch.where(weights > ranked.gather(1, tried), weights, 0).sum(1, keepdim=True)
            last = torch.where(above < knobs.top_p, tried, last)
        inside, first = (drawn >= ranked.gather(1, last)).int().max(1, keepdim=True)
        return torch.where(inside > 0, candidates.gather(1, first), likeliest)[:, 0]

    lowest = 1 - NEGLIGIBLE ** (1 / count)
    return Method(from_nucleus, lambda k, p: not k and lowest <= p < 1, (0, lowest))


METHODS = (*map(window, WINDOWS), *map(nucleus, HALVINGS))

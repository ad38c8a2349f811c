"""Ways to draw a token under top_k or top_p that sort no vocabulary."""

import torch

from ....runtime.sampling.bias_kernel import MASKED
from .draws import Knobs, Method, draw_from, from_sorted, in_vocab, whole_blocks
from .noise import Seeded, fresh

WINDOWS = 40, 200, 1024
HALVINGS = 3, 4, 6
# The chance that no candidate lies in the nucleus is below what a float32 probability resolves.
NEGLIGIBLE = 2.0**-24
_BLOCK = 64
# Up to so many passes over a row, fewer operators save more time than fewer passes would.
_FEW_PASSES = 128
_FEW_ROWS = 16  # to sort them is quicker than the longest search


def _best(logits: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Like `topk`. The best tokens lie in as many blocks, those whose maxima are highest."""
    num_rows, vocab_size = logits.shape
    if vocab_size <= 2 * count * _BLOCK:
        return logits.topk(min(count, vocab_size))
    padded = whole_blocks(logits, _BLOCK, MASKED)
    # A block is a column here: maxima across rows of memory are faster than along them.
    maxima = padded.view(num_rows, _BLOCK, -1).amax(1)
    offsets = torch.arange(0, padded.shape[1], maxima.shape[1], device=logits.device)
    ids = (maxima.topk(count, sorted=False).indices.unsqueeze(2) + offsets).flatten(1)
    values, places = padded.gather(1, ids).topk(count)
    return values, in_vocab(ids.gather(1, places), vocab_size, _BLOCK)


def window(size: int) -> Method:
    """For top_k up to half of `size`. The other half holds the tokens that tie with the k-th."""

    def from_window(logits: torch.Tensor, knobs: Knobs, seeded: Seeded | None) -> torch.Tensor:
        assert knobs.kth is not None
        values, ids = _best(logits, size)
        values = values / knobs.temperature
        floor = values.gather(1, knobs.kth)
        if knobs.log_min_p is not None:
            floor = torch.maximum(floor, values[:, :1] + knobs.log_min_p)
        weights = values.masked_fill_(values < floor, MASKED).softmax(1)
        if knobs.top_p is not None:
            floor = weights.cumsum(1).ge_(knobs.top_p).mul_(weights).amax(1, keepdim=True)
            weights.mul_(weights >= floor)
        noise = fresh(ids.shape, ids.device) if seeded is None else seeded.at(ids)
        return ids.gather(1, weights.div_(noise).argmax(1, keepdim=True)).squeeze(1)

    return Method(from_window, lambda k, p: 0 < k <= size // 2, (size // 2, 0.9), knows_min_p=True)


def _in_nucleus(weights: torch.Tensor, drawn: torch.Tensor, top_p: torch.Tensor) -> torch.Tensor:
    """For each drawn weight, whether the greater ones sum to less than top_p. One is the greatest.

    That takes a pass over the row, but holds down to some weight, which a binary search finds.
    """

    def is_inside(tried: torch.Tensor) -> torch.Tensor:
        rows = weights.unsqueeze(1)
        return (rows * (rows > tried.unsqueeze(2))).sum(2) < top_p

    if drawn.numel() <= _FEW_PASSES:
        return is_inside(drawn)
    ranked = drawn.topk(step := drawn.shape[1]).values
    last = torch.zeros_like(top_p, dtype=torch.int64)
    while step := step // 2:
        last.add_(is_inside(ranked.gather(1, last + step)), alpha=step)
    return drawn >= ranked.gather(1, last)


def nucleus(halvings: int) -> Method:
    """For top_p alone: draw candidates from all tokens, and take the first in the nucleus."""
    count = 2**halvings - 1

    def from_nucleus(logits: torch.Tensor, knobs: Knobs, seeded: Seeded | None) -> torch.Tensor:
        assert knobs.top_p is not None
        if seeded is None and halvings == HALVINGS[-1] and len(logits) <= _FEW_ROWS:
            return from_sorted(logits, knobs, None)
        weights = (logits / knobs.temperature).softmax(1)
        # The likeliest token is always inside. It is taken only if no candidate is.
        likeliest = weights.argmax(1, keepdim=True)
        candidates = torch.cat((draw_from(weights, seeded, count).squeeze(2), likeliest), 1)
        inside = _in_nucleus(weights, weights.gather(1, candidates), knobs.top_p)
        precedence = torch.arange(count + 1, 0, -1, dtype=weights.dtype, device=weights.device)
        return candidates.gather(1, (inside * precedence).argmax(1, keepdim=True)).squeeze(1)

    lowest = 1 - NEGLIGIBLE ** (1 / count)
    return Method(
        from_nucleus, lambda k, p: not k and lowest <= p < 1, (0, lowest), gains_by_compiling=True
    )


METHODS = (*map(window, WINDOWS), *map(nucleus, HALVINGS))

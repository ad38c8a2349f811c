"""The randomness of a draw, which divides each weight by an exponential variate and takes the best.

For a request with a seed, the variates depend only on that, on a position in its output and on a
token. They come from a fixed table, which each row walks with a start and a stride of its own. So
padding, preemption or a rejected draft advances no generator, and a tiny change of the logits
seldom changes the token. Other requests use the device's generator, which costs the host nothing.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch

from ....runtime.sampling.shapes import Array

SIZE = 4_194_301  # a prime, so that no stride returns to its start early
_STRIDES = 2048  # times a token id, this fits the 32 bits in which Gaudi computes indices
_RANGES = np.array([[SIZE], [_STRIDES]])
_GOLDEN, _LAST_SHIFT = np.uint64(0x9E3779B97F4A7C15), np.uint64(31)
_ROUNDS = [
    (np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)),
    (np.uint64(27), np.uint64(0x94D049BB133111EB)),
]


class Seeded(NamedTuple):
    table: torch.Tensor
    starts: torch.Tensor  # a column
    strides: torch.Tensor
    ready: Sequence[torch.Tensor] = ()  # the noise of a single draw, if it was made ahead

    def at(self, places: torch.Tensor) -> torch.Tensor:
        """[rows, n], for `places` of that shape or of [n]."""
        return self.table.take((self.strides * places).add_(self.starts).remainder_(SIZE))


def fresh(shape: tuple[int, ...], device: torch.device) -> torch.Tensor:
    return torch.empty(shape, dtype=torch.float32, device=device).exponential_()


@cache
def variates() -> Array:
    """Evenly spaced quantiles, shuffled by a generator whose stream NumPy never changes."""
    quantiles = (np.random.RandomState(0).permutation(SIZE) + 0.5) / SIZE
    result: Array = -np.log(quantiles).astype(np.float32)
    return result


def walks(seeds: Array, positions: Array) -> Array:
    """[2, *positions.shape, 1]: the starts, and the strides."""
    mixed = scrambled(seeds + positions.astype(np.uint64) * _GOLDEN)
    result: Array = mixed.view(np.uint32).reshape(-1, 2).T % _RANGES
    result[1] += 1
    return result.reshape(2, *positions.shape, 1)


def scrambled(values: Array) -> Array:
    """The output function of SplitMix64."""
    for shift, factor in _ROUNDS:
        values = (values ^ (values >> shift)) * factor
    result: Array = values ^ (values >> _LAST_SHIFT)
    return result

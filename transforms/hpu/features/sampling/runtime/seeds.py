"""The noise of a group of seeded rows, step by step: the host sends walks, the device looks up."""

import numpy as np
import torch

from ....runtime.sampling.shapes import Array
from .draws import noise_of_draws
from .noise import Seeded, scrambled, walks

# Up to so many rows, the look-up of a draw's noise takes less time than starting its operators.
FEW_ROWS = 16
_AHEAD = np.arange(16, dtype=np.int32)[:, None]


class Seeds:
    def __init__(self, seeds: Array) -> None:
        self._seeds = scrambled(seeds)

    def to_send(self, positions: Array) -> Array | None:
        return walks(self._seeds, positions)

    def noise(self, table: torch.Tensor, sent: torch.Tensor | None) -> Seeded:
        """For the positions that `to_send` was last given."""
        assert sent is not None
        starts, strides = sent.unbind()
        return Seeded(table, starts, strides)


class SeedsAhead(Seeds):
    """From a batch's second step on, makes the noise of single draws for several steps at once."""

    def __init__(self, seeds: Array, is_real: Array, vocab_size: int) -> None:
        super().__init__(seeds)
        self._is_real, self._vocab_size, self._steps = is_real, vocab_size, 0
        self._made: dict[bytes, Seeded] = {}  # by the positions of all rows

    def to_send(self, positions: Array) -> Array | None:
        self._steps += 1
        if self._steps == 1:
            return super().to_send(positions)
        self._now = (positions * self._is_real).tobytes()
        if self._now in self._made:
            return None
        self._coming = (positions + _AHEAD) * self._is_real
        return super().to_send(self._coming)

    def noise(self, table: torch.Tensor, sent: torch.Tensor | None) -> Seeded:
        if self._steps == 1:
            return super().noise(table, sent)
        if sent is not None:
            whole = super().noise(table, sent)
            ready = noise_of_draws(whole, (*self._coming.shape, 1), self._vocab_size, table.device)
            parts = map(torch.unbind, (whole.starts, whole.strides, *ready))
            self._made = {
                positions.tobytes(): Seeded(table, starts, strides, (of_blocks, within))
                for positions, starts, strides, of_blocks, within in zip(
                    self._coming, *parts, strict=True
                )
            }
        return self._made[self._now]

"""Judge what no single token shows: whether draws follow their distribution, and their seed."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .scores import Array

DEVIATIONS = 5.5
"""A right engine strays so far about once in ten million pools."""
_LEAST_VARIANCE = 10  # below which a sum is too far from normal to be judged
NEAR_TIES = 0.1
"""At most this share of seeded draws may fall the other way by rounding."""
_UNBELIEVABLE = 1e-7


@dataclass
class _Sum:
    """Of how far a quantity of each drawn token lay from its expectation."""

    excess: float = 0.0
    variance: float = 0.0

    def add(self, quantity: Array, probabilities: Array, token: int) -> None:
        mean = float(probabilities @ quantity)
        self.excess += quantity[token] - mean
        self.variance += float(probabilities @ (quantity - mean) ** 2)

    @property
    def deviations(self) -> float:
        return self.excess / math.sqrt(max(self.variance, _LEAST_VARIANCE))


class Pool:
    def __init__(self) -> None:
        self._sums: defaultdict[str, _Sum] = defaultdict(_Sum)
        self._compared = self._parted = 0

    def add_draw(self, logprobs: Array, token: int, earlier: Sequence[int], heat: float) -> None:
        """A wrong temperature shifts the logprobs, and noise that is used again makes repeats."""
        kept = np.isfinite(logprobs)
        if not kept[token]:  # it lies within the tolerance of the last kept token
            return
        probabilities, repeats = np.exp(logprobs), np.zeros_like(logprobs)
        repeats[list(earlier)] = 1
        # Clipped, so that one very rare token cannot decide.
        likelihood = np.maximum(logprobs, logprobs.max() - 8) / 2
        self._sums[f"at temperature {heat}, likely tokens"].add(likelihood, probabilities, token)
        self._sums["repeated tokens"].add(repeats, probabilities, token)

    def add_replay(self, first: Sequence[int], second: Sequence[int]) -> None:
        """Two runs of a seeded request. Once they part, the rest says nothing."""
        for one, other in zip(first, second, strict=False):
            self._compared += 1
            if one != other:
                self._parted += 1
                break

    def faults(self) -> Iterator[str]:
        for name, total in self._sums.items():
            if abs(total.deviations) > DEVIATIONS:
                how = "often" if total.deviations > 0 else "seldom"
                yield f"{name} come too {how}, by {abs(total.deviations):.0f} standard deviations"
        if _chance_of_at_least(self._parted, self._compared) < _UNBELIEVABLE:
            yield (
                f"{self._parted} seeded requests gave other tokens alone, within "
                f"{self._compared} draws: too many for near ties"
            )


def _chance_of_at_least(hits: int, tries: int) -> float:
    """Chernoff's bound on a binomial tail."""
    if hits <= NEAR_TIES * tries:
        return 1.0
    sides = [(hits, NEAR_TIES), (tries - hits, 1 - NEAR_TIES)]
    return math.exp(sum(count * math.log(rate * tries / count) for count, rate in sides if count))

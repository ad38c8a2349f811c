"""A row of `forge verify --serving`: one wave, in which plain requests take part."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from random import Random

from . import drawing
from .drawing import BEFORE_A_BOUNDARY, BLOCKS_OF_ONE_REQUEST, LONG, SHORT
from .traffic import Event, Wave
from .traits import Trait

_MIXED = (SHORT, SHORT, LONG, SHORT, BEFORE_A_BOUNDARY)
CROWDED = (BEFORE_A_BOUNDARY, BEFORE_A_BOUNDARY, LONG)
"""Lengths of prompts that soon need another block, so that some are preempted."""


@dataclass(frozen=True)
class Feature:
    name: str
    engine: str
    kinds: Sequence[Sequence[Trait]] = ()
    """The traits of each kind of request. The kinds take turns, with a plain one among them."""
    event: Event | None = None
    """What the traffic is arranged for. If it does not happen, nothing has been shown."""
    count: int = 9
    lengths: Sequence[range] = _MIXED
    script: Callable[[Random], Wave] | None = None
    """For an order of events that chance seldom brings about."""
    refusable_as: str | None = None
    """The feature may be refused, with a message that has this name."""
    manages_adapters: bool = False
    weighs_cache: bool = False
    needs_newest_tag: bool = False

    def wave(self) -> Wave:
        random = Random(self.name)
        if self.script:
            return self.script(random)
        kinds, lengths = cycle([*self.kinds, *self.kinds[:1], ()]), cycle(self.lengths)
        wave = Wave([], manages_adapters=self.manages_adapters, weighs_cache=self.weighs_cache)
        step = 0
        for _ in range(self.count):
            length = random.choice(next(lengths))
            tokens = drawing.prompt(random, length)
            if self.event == "cache hit" and wave.requests:
                tokens = drawing.sharing(random, wave.requests[0].prompt, length)
            request = drawing.request(random, tokens, random.randint(6, 20), next(kinds))
            request.arrives, step = step, step + random.randint(0, 3)
            wave.requests.append(request)
        if self.event == "preempted":
            wave.free_blocks = BLOCKS_OF_ONE_REQUEST + 1
        if self.event == "sat out":
            wave.budgets = drawing.squeezes(random, range(4, step + 8, 3), 4)
        return wave


@dataclass(frozen=True)
class TwinFeature:
    """A row that needs another model than the tiny one. It is judged as `--like` does."""

    name: str
    config: Mapping[str, object]
    options: Sequence[str] = ()


def each(*traits: Trait) -> list[list[Trait]]:
    return [[trait] for trait in traits]

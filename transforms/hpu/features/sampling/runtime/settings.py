"""An engine's options, a request's settings in numbers, and the stages that these call for."""

import struct
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import torch

from ....runtime.sampling.bias_kernel import MASKED
from ....runtime.sampling.shapes import Backend
from . import custom, draws
from .output_rules import Markers

GREEDY = -1
NO_LOGPROBS = -1


@dataclass(frozen=True)
class Options:
    """What all requests of an engine share."""

    device: torch.device
    vocab_size: int
    max_requests: int
    seed: int = 0
    logprobs_mode: str = "raw_logprobs"
    backend: Backend = None
    fast_methods: Sequence[draws.Method] = ()
    markers: Markers | None = None
    processors: custom.Pool | None = None

    @cached_property
    def methods(self) -> list[draws.Method]:
        return [*self.fast_methods, *draws.METHODS]


@dataclass(frozen=True, eq=False)
class Kind:
    """The stages that a request needs. A batch has few kinds, so its plan is quickly made."""

    method: int
    knobs: tuple[str, ...]  # those that it sets
    is_seeded: bool
    has_list: bool
    has_penalty: bool
    logprobs: int


kind_of = cache(Kind)
"""Equal kinds are one object, which is quick to hash."""


class Plan(NamedTuple):
    """What a batch with some kinds of requests needs."""

    has_greedy: bool
    draws: list[Kind]  # one for each method, with all that its requests need
    has_lists: bool
    has_penalties: bool
    logprobs: int


@lru_cache(256)
def plan_for(kinds: frozenset[Kind]) -> Plan:
    def merged(method: int, alike: Collection[Kind]) -> Kind:
        return Kind(
            method,
            (*{"temperature"}.union(*(it.knobs for it in alike)),),
            any(it.is_seeded for it in alike),
            any(it.has_list for it in alike),
            any(it.has_penalty for it in alike),
            max((it.logprobs for it in alike), default=NO_LOGPROBS),
        )

    # In order, since every card must use its generator alike.
    methods, whole = sorted({it.method for it in kinds}) or [GREEDY], merged(GREEDY, kinds)
    draws = [merged(at, [it for it in kinds if it.method == at]) for at in methods if at != GREEDY]
    return Plan(GREEDY in methods, draws, whole.has_list, whole.has_penalty, whole.logprobs)


class Settings(NamedTuple):
    """The defaults are those of a row that is padding, with which any method can draw."""

    prompt_length: int = 0
    method: int = GREEDY
    seed: int = 0
    temperature: float = 1.0
    kth: int = 0
    top_p: float = 1.0
    log_min_p: float = MASKED
    repetition: float = 1.0
    frequency: float = 0.0
    presence: float = 0.0
    has_allow_list: bool = False
    min_tokens: int = 0
    first_stop: int = 0  # in its list, which ends with the stop ids
    restores_stops: bool = False
    output_start: int = 1  # in its list of seen tokens
    # Its slot in each table.
    listed: int = 0
    seen: int = 0

    def packed(self) -> bytes:
        """As one entry of an array of `RECORD`."""
        return _PACKING.pack(*self)


_FORMATS = {
    name: "Q" if name == "seed" else {bool: "?", int: "q", float: "f"}[kind]
    for name, kind in Settings.__annotations__.items()
}
_PACKING = struct.Struct("".join(_FORMATS.values()))
RECORD = np.dtype([*_FORMATS.items()], align=True)

"""All that stays the same from step to step while the rows of the logits keep their requests."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from ....runtime.sampling.shapes import Array, zero_padded
from .draws import Knobs
from .groups import Group, knobs_of
from .lists import Lists
from .logprobs import Wanted, wanted
from .penalties import Penalties
from .requests import Requests
from .settings import NO_LOGPROBS, plan_for

Kept = TypeVar("Kept")


class Batch:
    def __init__(self, requests: Requests, ids: Sequence[str | None], num_rows: int) -> None:
        self.ids, self.num_rows, self._requests = list(ids), num_rows, requests
        self.device, options = requests.options.device, requests.options
        self.outputs = self._by_row(requests.outputs)
        self.processors = self._by_row(requests.processors)
        plan = plan_for(frozenset(filter(None, map(requests.kinds.get, ids))))
        self.has_greedy, self._draws = plan.has_greedy, plan.draws
        is_alone = plan.has_greedy + len(plan.draws) == 1
        self.groups = [Group(options, kind, self.settings, is_alone) for kind in plan.draws]
        self.seeded = {group: group.seeds for group in self.groups if group.seeds}
        self.lists = Lists(requests.listed, self.settings) if plan.has_lists else None
        self.penalties = Penalties(requests.seen, self.settings) if plan.has_penalties else None
        self.changes_logits = bool(self.lists or self.penalties or self.outputs)
        self.logprobs: Wanted | None = None
        if plan.logprobs != NO_LOGPROBS:
            chosen = self._by_row(requests.chosen_ids)
            self.logprobs = wanted(plan.logprobs, chosen, num_rows, self.device)

    @cached_property
    def settings(self) -> Array:
        return self._requests.records([*self.ids, *[None] * (self.num_rows - len(self.ids))])

    @cached_property
    def knobs(self) -> Knobs | None:
        """Those of all rows, if any draws at random."""
        names = {name for kind in self._draws for name in kind.knobs}
        return knobs_of(self.settings, names, self.device) if names else None

    def generated(self, lengths: Array) -> Array:
        """How many tokens each row's request has generated, from its whole length."""
        counts: Array = zero_padded(lengths, self.num_rows) - self._prompt_lengths
        return counts

    @cached_property
    def _prompt_lengths(self) -> Array:
        return self.settings["prompt_length"].astype(np.int32)

    def _by_row(self, kept: Mapping[str, Kept]) -> dict[int, Kept]:
        if not kept:
            return {}
        return {row: kept[id] for row, id in enumerate(self.ids) if id and id in kept}

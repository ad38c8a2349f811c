"""All that stays the same from step to step while the rows of the logits keep their requests."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
import torch

from .bias_kernel import Tokens
from .bias_plan import Plan
from .groups import Groups
from .penalties import Penalties
from .requests import Requests
from .shapes import Array, row_index, upload

Kept = TypeVar("Kept")


class Batch:
    def __init__(self, requests: Requests, ids: Sequence[str | None], num_rows: int) -> None:
        self.ids, self.num_rows = list(ids), num_rows
        self.device, options = requests.options.device, requests.options
        settings = self.settings = requests.records([*ids, *[None] * (num_rows - len(ids))])
        self.outputs = self._by_row(requests.outputs)
        self.processors = self._by_row(requests.processors)
        self.chosen_ids = self._by_row(requests.chosen_ids)
        self.logprobs = int(settings["logprobs"].max())
        self.groups = Groups(options.methods, settings, self.device, options.backend)
        self.plan = self._plan(requests)
        has_penalties = settings["seen"].any()
        self.penalties = Penalties(requests.tables["seen"], settings) if has_penalties else None
        self.is_plain = not (self.plan or self.penalties or self.outputs or self.groups.random)
        self._too_short: tuple[bytes, torch.Tensor | None] = b"", None

    def generated(self, lengths: Array) -> Array:
        """How many tokens each row's request has generated, from its whole length."""
        counts = np.zeros(self.num_rows, np.int64)
        counts[: len(lengths)] = lengths
        counts -= self.settings["prompt_length"]
        return np.maximum(counts, 0, out=counts)

    def too_short(self, generated: Array) -> torch.Tensor | None:
        """The rows that have yet to reach min_tokens. It seldom changes."""
        rows = generated < self.settings["min_tokens"]
        if (key := rows.tobytes()) != self._too_short[0]:
            self._too_short = key, upload(rows[:, None], self.device) if rows.any() else None
        return self._too_short[1]

    def _by_row(self, kept: Mapping[str, Kept]) -> dict[int, Kept]:
        rows = enumerate(self.ids if kept else ())
        return {row: kept[id] for row, id in rows if id and id in kept}

    def _plan(self, requests: Requests) -> Plan | None:
        def lists(name: str) -> list[torch.Tensor]:
            requests.tables[name].fit()
            return requests.tables[name].select(upload(self.settings[name], self.device))

        def marked(used: Array) -> tuple[torch.Tensor, torch.Tensor | None]:
            index = row_index(np.flatnonzero(used), self.num_rows, self.device)
            return upload(used[:, None], self.device), index

        allowed, biased, stops = (
            self.settings[name] > 0 for name in ("allowed", "biased", "stops")
        )
        if not (allowed | biased | stops).any():
            return None
        plan = Plan()
        if allowed.any():
            used, plan.allowed_rows = marked(allowed)
            plan.allowed = Tokens(lists("allowed")[0], used)
        if biased.any():
            ids, bias = lists("biased")
            plan.bias = ids, bias
        if stops.any():
            [plan.stop_ids] = lists("stops")
        if (with_grammar := stops & self.settings["has_grammar"]).any():
            plan.restore, plan.restore_rows = marked(with_grammar)
        return plan

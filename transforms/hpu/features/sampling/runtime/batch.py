"""All that stays the same from step to step while the rows of the logits keep their requests."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
import torch

from ....runtime.sampling.bias_kernel import Edit
from ....runtime.sampling.shapes import Array, row_index, upload
from .groups import Groups
from .penalties import Penalties
from .requests import Requests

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
        self.edit = self.penalties = None
        if settings["listed"].any():
            requests.listed.fit()
            listed, bias = requests.listed.select(upload(settings["listed"], self.device))
            allowing, restoring = self._rows("has_allow_list"), self._rows("restores_stops")
            self.edit = Edit(listed, bias, allowing, restoring)
            self._columns = requests.listed.columns
        if settings["seen"].any():
            self.penalties = Penalties(requests.seen, settings)
        self.is_plain = not (self.edit or self.penalties or self.outputs or self.groups.random)
        self._early_stops: tuple[bytes, torch.Tensor | None] = b"", None

    def generated(self, lengths: Array) -> Array:
        """How many tokens each row's request has generated, from its whole length."""
        counts = np.zeros(self.num_rows, np.int64)
        counts[: len(lengths)] = lengths
        counts -= self.settings["prompt_length"]
        return np.maximum(counts, 0, out=counts)

    def early_stops(self, generated: Array) -> torch.Tensor | None:
        """Flags the edit's stop ids in the rows that are short of min_tokens. It seldom changes."""
        rows = generated < self.settings["min_tokens"]
        if not rows.any():
            return None
        if (key := rows.tobytes()) != self._early_stops[0]:
            first = np.where(rows, self.settings["first_stop"], self._columns.shape[0])
            self._early_stops = key, self._columns >= upload(first[:, None], self.device)
        return self._early_stops[1]

    def _by_row(self, kept: Mapping[str, Kept]) -> dict[int, Kept]:
        rows = enumerate(self.ids if kept else ())
        return {row: kept[id] for row, id in rows if id and id in kept}

    def _rows(self, setting: str) -> torch.Tensor | None:
        """Those that have it, as an edit takes them."""
        flags = self.settings[setting]
        [rows] = flags.nonzero()
        if not len(rows):
            return None
        index = row_index(rows, self.num_rows, self.device)
        return upload(flags[:, None], self.device) if index is None else index

"""allowed_token_ids, logit_bias and min_tokens, as one edit of the logits."""

import numpy as np
import torch

from ....runtime.sampling.bias_kernel import MASKED, Edit
from ....runtime.sampling.shapes import Array, subset, upload, upload_together
from .tables import Table

_FLAGS = "has_allow_list", "restores_stops"


class Lists:
    """Those of one batch."""

    def __init__(self, table: Table, settings: Array) -> None:
        self._settings, self._table = settings, table
        self._min_tokens = settings["min_tokens"].astype(np.int32)
        self._short_rows = b""

    def apply(self, logits: torch.Tensor, generated: Array) -> None:
        short = generated < self._min_tokens
        if (key := short.tobytes()) != self._short_rows:  # which is seldom
            self._short_rows, self._ready = key, self._select(short)
        edit, early_stops = self._ready
        edit.apply(logits, early_stops)

    def _select(self, short: Array) -> tuple[Edit, torch.Tensor | None]:
        settings, table = self._settings, self._table
        table.fit()
        numbers = {"slots": settings["listed"]}
        if short.any():
            numbers["stops"] = np.where(short, settings["first_stop"], table.width)[:, None]
        many = {}
        for name in _FLAGS:  # as the numbers of few rows, or else as a column of flags
            if len(rows := settings[name].nonzero()[0]):
                if (few := subset(rows, len(settings))) is None:
                    many[name] = upload(settings[name][:, None], table.device)
                else:
                    numbers[name] = few
        sent = upload_together(numbers, table.device) | many
        ids, bias = table.select(sent["slots"])
        edit = Edit(ids, bias, *map(sent.get, _FLAGS))
        stops = table.columns >= sent["stops"] if "stops" in sent else None
        if stops is None or edit.restoring is not None:
            return edit, stops
        bias.masked_fill_(stops, MASKED)  # which costs the coming steps nothing
        return edit, None

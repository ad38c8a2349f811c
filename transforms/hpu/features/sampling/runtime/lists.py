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
        table.fit()
        self._columns, self._device = table.columns, table.device
        self._min_tokens, self._first_stops = settings["min_tokens"], settings["first_stop"]
        flagged = {it: rows for it in _FLAGS if len(rows := settings[it].nonzero()[0])}
        few = {it: subset(rows, len(settings)) for it, rows in flagged.items()}
        numbers = {it: rows for it, rows in few.items() if rows is not None}
        sent = upload_together({"slots": settings["listed"], **numbers}, self._device)
        for many in flagged.keys() - numbers.keys():
            sent[many] = upload(settings[many][:, None], self._device)
        ids, self._bias = table.select(sent["slots"])
        self._edit = Edit(ids, self._bias, *map(sent.get, _FLAGS))
        self._short_rows = bytes(len(settings))
        self._early_stops: torch.Tensor | None = None

    def apply(self, logits: torch.Tensor, generated: Array) -> None:
        short = generated < self._min_tokens
        if (key := short.tobytes()) != self._short_rows:  # which is seldom
            self._short_rows = key
            self._ban_stops(short)
        self._edit.apply(logits, self._early_stops)

    def _ban_stops(self, rows: Array) -> None:
        first = np.where(rows, self._first_stops, self._columns.shape[0])
        stops = self._columns >= upload(first[:, None], self._device)
        if self._edit.restoring is None:  # then the bias can do it, at no cost in a step
            self._edit = self._edit._replace(bias=self._bias.masked_fill(stops, MASKED))
        else:
            self._early_stops = stops if rows.any() else None

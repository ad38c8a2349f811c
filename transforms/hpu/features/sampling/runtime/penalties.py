"""The three penalties, by gather and scatter over the tokens that each request has seen.

A request's list starts with the distinct tokens of its prompt, and goes on with its output. Each
new token is written there on the device, so the host need not wait for it.
"""

import numpy as np
import torch

from ....runtime.sampling.shapes import Array, upload
from .tables import Table

_LAST_AND_NEXT = np.array([[-1], [0]])


class Penalties:
    """Those of one batch."""

    def __init__(self, seen: Table, settings: Array) -> None:
        self.seen, device = seen, seen.device
        self.slots, self.starts = settings["seen"].copy(), settings["output_start"].copy()
        self.width = 0
        repetition, frequency, presence = (
            settings[name][:, None] for name in ("repetition", "frequency", "presence")
        )
        self.factors = self.amounts = None
        if (repetition != 1).any():
            self.factors = upload(np.stack((1 / repetition, repetition)), device).unbind()
        if frequency.any() or presence.any():
            self.amounts = upload(-np.stack((frequency, presence)), device).unbind()

    def advance(self, generated: Array) -> Array:
        """Make room for each row's next token. Gives the places of its last and of that."""
        ends = self.starts + np.where(self.slots, generated, 0)
        self.seen.lengths[self.slots] = ends + 1
        self.seen.fit()
        if self.width != self.seen.width:
            self._locate()
        places: Array = ends + self.offsets + _LAST_AND_NEXT
        return places

    def go_to(self, places: torch.Tensor) -> None:
        self.last, self.next = places.unbind()

    def note(self, tokens: torch.Tensor) -> None:
        """Each row's next token, sampled or drafted."""
        self.seen.parts[0].view(-1).scatter_(0, self.next, tokens)

    def apply(self, logits: torch.Tensor) -> None:
        last = self.last.unsqueeze(1)
        ids = self.seen.parts[0].take(torch.minimum(self.places, last))  # the rest is stale
        if self.factors:
            inverse, repetition = self.factors
            before = logits.gather(1, ids)
            logits.scatter_(1, ids, before.mul_(torch.where(before > 0, inverse, repetition)))
        if self.amounts:
            frequency, presence = self.amounts
            is_output = (self.places >= self.first) & (self.places <= last)
            output = torch.where(is_output, ids, ids[:, -1:])
            logits.scatter_add_(1, output, frequency * is_output)
            logits.scatter_(1, output, logits.gather(1, output) + presence * (last >= self.first))

    def _locate(self) -> None:
        """Each row's list, and the first token of its output, as places in the flat table."""
        self.width = self.seen.width
        self.offsets = self.slots * self.width
        places = np.array((self.offsets, self.offsets + self.starts))[:, :, None]
        offsets, self.first = upload(places, self.seen.device).unbind()
        self.places = offsets + self.seen.columns

"""The three penalties, by gather and scatter over the tokens that each request has seen.

A request's list starts with the distinct tokens of its prompt, and goes on with its output. Each
new token is written there on the device, so the host need not wait for it.
"""

import numpy as np
import torch

from .shapes import Array, upload
from .tables import Table


class Penalties:
    """Those of one batch."""

    def __init__(self, seen: Table, settings: Array) -> None:
        self.seen, device = seen, seen.device
        self.host_slots, self.host_starts = settings["seen"], settings["output_start"]
        self.slots = upload(self.host_slots, device)
        repetition, frequency, presence = (
            settings[name][:, None] for name in ("repetition", "frequency", "presence")
        )
        self.factors = self.amounts = None
        if (repetition != 1).any():
            self.factors = upload(np.stack((1 / repetition, repetition)), device).unbind()
        if frequency.any() or presence.any():
            self.amounts = upload(-np.stack((frequency, presence)), device).unbind()
            self.starts = upload(self.host_starts[:, None], device)

    def advance(self, generated: Array) -> None:
        """Make room for each row's next token."""
        ends = self.host_starts + np.where(self.host_slots, generated, 0)
        self.seen.lengths[self.host_slots] = ends + 1
        self.seen.fit()
        places = np.array((ends - 1, self.host_slots * self.seen.width + ends))
        self.last, self.next = upload(places, self.seen.device).unbind()

    def note(self, tokens: torch.Tensor) -> None:
        """Each row's next token, sampled or drafted."""
        self.seen.parts[0].view(-1).scatter_(0, self.next, tokens)

    def apply(self, logits: torch.Tensor) -> None:
        [ids] = self.seen.select(self.slots)
        columns, last = torch.arange(ids.shape[1], device=ids.device), self.last[:, None]
        ids = ids.gather(1, torch.minimum(columns, last))  # what follows the last token is stale
        if self.factors:
            before = logits.gather(1, ids)
            logits.scatter_(1, ids, before.mul_(torch.where(before > 0, *self.factors)))
        if self.amounts:
            frequency, presence = self.amounts
            is_output = (columns >= self.starts) & (columns <= last)
            output = torch.where(is_output, ids, ids[:, -1:])
            logits.scatter_add_(1, output, frequency * is_output)
            logits.scatter_(1, output, logits.gather(1, output) + presence * (last >= self.starts))

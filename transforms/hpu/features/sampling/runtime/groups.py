"""Split a batch by the way in which its rows draw, so that none pays for another's."""

from collections.abc import Sequence

import numpy as np
import torch

from ....runtime.sampling.shapes import Array, Backend, compiled, subset, upload
from . import noise
from .draws import Knobs, Method, greedy, without_unlikely

GREEDY = -1


def knobs_of(settings: Array, device: torch.device) -> Knobs:
    columns = np.stack([settings[name] for name in ("temperature", "top_p", "log_min_p")])
    temperature, top_p, log_min_p = upload(columns[:, :, None], device).unbind()
    return Knobs(temperature, upload(settings["kth"][:, None], device), top_p, log_min_p)


class Group:
    """The rows of one method: picked out if they are few, or else drawn along with all others."""

    def __init__(
        self,
        method: Method,
        members: Array,
        settings: Array,
        device: torch.device,
        backend: Backend,
    ) -> None:
        self.draw = compiled(method.draw, backend)
        rows = np.flatnonzero(members)
        picked = subset(rows, len(members))
        self.index = None if picked is None else upload(picked, device)
        self.members = upload(members, device)
        self.rows = (
            np.where(members, np.arange(len(members)), rows[0]) if picked is None else picked
        )
        own = settings[self.rows]
        self.seeds = own["seed"]
        self.knobs = knobs_of(own, device)
        has_min_p = np.isfinite(own["log_min_p"]).any()
        self.needs_min_p = has_min_p and not method.knows_min_p
        if not has_min_p and backend is None:  # a compiled draw would need a second graph
            self.knobs = self.knobs._replace(log_min_p=None)

    def __call__(
        self,
        logits: torch.Tensor,
        generated: Array,
        table: torch.Tensor,
        others: torch.Tensor | None,
    ) -> torch.Tensor:
        """The tokens of all rows, given those that are drawn so far."""
        if self.index is not None:
            logits = logits.index_select(0, self.index)
        if self.needs_min_p:
            logits = without_unlikely(logits, self.knobs)
        walks = upload(noise.walks(self.seeds, generated[self.rows]), logits.device)
        tokens = self.draw(logits, self.knobs, noise.Noise(table, *walks.unbind()))
        if self.index is not None:
            others = tokens.new_zeros(len(generated)) if others is None else others
            return others.scatter(0, self.index, tokens)
        return tokens if others is None else torch.where(self.members, tokens, others)


class Groups:
    def __init__(
        self, methods: Sequence[Method], settings: Array, device: torch.device, backend: Backend
    ) -> None:
        chosen = settings["method"]
        present = sorted({*chosen[settings["is_real"]].tolist()})
        self.greedy = compiled(greedy, backend) if GREEDY in present or not present else None
        self.random = [
            Group(methods[at], chosen == at, settings, device, backend)
            for at in present
            if at != GREEDY
        ]

    def draw(
        self, logits: torch.Tensor, generated: Array, table: torch.Tensor | None
    ) -> torch.Tensor:
        """`table` is the noise, which greedy rows do without."""
        tokens = self.greedy(logits) if self.greedy else None
        for group in self.random:
            assert table is not None
            tokens = group(logits, generated, table, tokens)
        assert tokens is not None
        return tokens

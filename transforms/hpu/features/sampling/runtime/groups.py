"""Split a batch by the way in which its rows draw, so that none pays for another's."""

from collections.abc import Iterable

import numpy as np
import torch

from ....runtime.sampling.shapes import Array, compiled, subset, upload
from .draws import FEW_LOGITS, Knobs, from_all, without_unlikely
from .noise import Seeded
from .seeds import FEW_ROWS, Seeds, SeedsAhead
from .settings import Kind, Options


def knobs_of(settings: Array, names: Iterable[str], device: torch.device) -> Knobs:
    return Knobs(**{name: upload(settings[name][:, None], device) for name in names})


def _seeds_of(options: Options, kind: Kind, settings: Array) -> Seeds:
    are_few = len(settings) <= FEW_ROWS and len(settings) * options.vocab_size <= FEW_LOGITS
    if options.methods[kind.method].draw is not from_all or not are_few:
        return Seeds(settings["seed"])
    is_real = settings["method"] == kind.method
    return SeedsAhead(settings["seed"], is_real, options.vocab_size)


class Group:
    """The rows of one method: picked out if they are few, or else drawn along with all others."""

    def __init__(self, options: Options, kind: Kind, settings: Array, is_alone: bool) -> None:
        method, device = options.methods[kind.method], options.device
        self.rows: Array | slice = slice(None)
        self.index = self.members = None
        own = settings
        if not is_alone:
            members = settings["method"] == kind.method
            [rows] = members.nonzero()
            if (picked := subset(rows, len(members))) is None:
                self.rows = np.where(members, np.arange(len(members)), rows[0])
                self.members = upload(members, device)
            else:
                self.rows, self.index = picked, upload(picked, device)
            own = settings[self.rows]
        self.seeds = _seeds_of(options, kind, own) if kind.is_seeded else None
        self.knobs = knobs_of(own, kind.knobs, device)
        self.before = None
        if self.knobs.log_min_p is not None and not method.knows_min_p:
            self.before, self.knobs = self.knobs, self.knobs._replace(log_min_p=None)
        self.draw = method.draw
        is_large = len(own) * options.vocab_size > FEW_LOGITS
        if options.backend and method.gains_by_compiling and is_large:
            self.draw = compiled(method.draw, options.backend)

    def __call__(
        self, logits: torch.Tensor, seeded: Seeded | None, others: torch.Tensor | None
    ) -> torch.Tensor:
        """The tokens of all rows, given those that are drawn so far."""
        own = logits if self.index is None else logits.index_select(0, self.index)
        if self.before:
            own = without_unlikely(own, self.before)
        tokens = self.draw(own, self.knobs, seeded)
        if self.index is not None:
            if others is None:
                others = torch.zeros(len(logits), dtype=torch.int64, device=logits.device)
            return others.scatter(0, self.index, tokens)
        if others is None or self.members is None:
            return tokens
        return torch.where(self.members, tokens, others)

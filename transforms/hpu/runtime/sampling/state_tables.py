"""Read the tables of vLLM's `LogitBiasState`, whose rows end in stale ids, into a plan."""

from typing import NamedTuple

import torch

from .bias_kernel import NO_BIAS, Tokens
from .bias_plan import Plan

_NEVER = torch.iinfo(torch.int32).min


class Tables(NamedTuple):
    """The arguments of upstream's kernel, one row per request slot."""

    num_allowed: torch.Tensor
    allowed_ids: torch.Tensor
    num_biased: torch.Tensor
    biased_ids: torch.Tensor
    bias: torch.Tensor
    min_lens: torch.Tensor
    num_stops: torch.Tensor
    stop_ids: torch.Tensor
    restore: torch.Tensor | None = None  # None unless a request of the batch asks for it


class Usage(NamedTuple):
    """How much of the tables a batch uses. Width 0 skips a stage; rows None means any row."""

    allowed_width: int
    bias_width: int
    stop_width: int
    allowed_rows: torch.Tensor | None = None
    restore_rows: torch.Tensor | None = None

    @classmethod
    def whole(cls, tables: Tables) -> "Usage":
        return cls(tables.allowed_ids.shape[1], tables.bias.shape[1], tables.stop_ids.shape[1])


class TimedPlan:
    """A plan that learns from the rows' positions when to mask stop tokens.

    `slots` maps each row of the logits to its request slot. Stop tokens are masked while
    `pos + lookahead < min_len`.
    """

    def __init__(
        self, tables: Tables, usage: Usage, slots: torch.Tensor, vocab_size: int, lookahead: int
    ) -> None:
        def per_row(table: torch.Tensor) -> torch.Tensor:
            return table.index_select(0, slots)[:, None]

        def select(
            counts: torch.Tensor, ids: torch.Tensor, width: int
        ) -> tuple[Tokens, torch.Tensor]:
            return _pad(ids[:, :width].index_select(0, slots), per_row(counts), vocab_size)

        plan = self.plan = Plan(allowed_rows=usage.allowed_rows, restore_rows=usage.restore_rows)
        if usage.allowed_width:
            plan.allowed, _ = select(tables.num_allowed, tables.allowed_ids, usage.allowed_width)
        if usage.bias_width:
            biased, columns = select(tables.num_biased, tables.biased_ids, usage.bias_width)
            bias = tables.bias[:, : usage.bias_width].index_select(0, slots).gather(1, columns)
            plan.bias = biased.ids, torch.where(biased.used, bias, NO_BIAS)
        if usage.stop_width:
            stops, _ = select(tables.num_stops, tables.stop_ids, usage.stop_width)
            until = per_row(tables.min_lens) - lookahead
            self.masked_until = torch.where(stops.used, until, _NEVER)
            plan.stop_ids = stops.ids
            plan.restore = None if tables.restore is None else per_row(tables.restore) != 0

    def apply(self, logits: torch.Tensor, pos: torch.Tensor) -> None:
        too_short = None if self.plan.stop_ids is None else pos[:, None] < self.masked_until
        self.plan.apply(logits, too_short)


def _pad(ids: torch.Tensor, counts: torch.Tensor, vocab_size: int) -> tuple[Tokens, torch.Tensor]:
    """Replace each stale id by a live one of its row; also return where each id came from."""
    columns = torch.arange(ids.shape[1], device=ids.device)
    # vLLM lets stop ids outside the vocabulary through, and a scatter would fail on them.
    live = (columns < counts) & (ids >= 0) & (ids < vocab_size)
    last_live = torch.where(live, columns, 0).amax(1, keepdim=True)
    columns = torch.where(live, columns, last_live)
    used = live.any(1, keepdim=True)
    return Tokens(torch.where(used, ids.gather(1, columns), 0).long(), used), columns

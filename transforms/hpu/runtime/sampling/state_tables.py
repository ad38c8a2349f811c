"""Read the tables of vLLM's `LogitBiasState`, whose rows end in stale ids, into edits."""

from typing import NamedTuple

import torch

from .bias_kernel import NO_BIAS, Edit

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
    """An edit for each table. The rows' positions tell it when to mask stop tokens.

    `slots` maps each row of the logits to its request slot. Stop tokens are masked while
    `pos + lookahead < min_len`.
    """

    def __init__(
        self, tables: Tables, usage: Usage, slots: torch.Tensor, vocab_size: int, lookahead: int
    ) -> None:
        def per_row(table: torch.Tensor) -> torch.Tensor:
            return table.index_select(0, slots)[:, None]

        def select(counts: torch.Tensor, ids: torch.Tensor, width: int) -> Live:
            return _live(ids[:, :width].index_select(0, slots), per_row(counts), vocab_size)

        self.edits: list[Edit] = []
        self.stops: Edit | None = None
        if usage.allowed_width:
            live = select(tables.num_allowed, tables.allowed_ids, usage.allowed_width)
            rows = live.used if usage.allowed_rows is None else usage.allowed_rows
            self.edits.append(Edit(live.ids, allowing=rows))
        if usage.bias_width:
            live = select(tables.num_biased, tables.biased_ids, usage.bias_width)
            bias = tables.bias[:, : usage.bias_width].index_select(0, slots).gather(1, live.columns)
            self.edits.append(Edit(live.ids, torch.where(live.used, bias, NO_BIAS)))
        if usage.stop_width:
            live = select(tables.num_stops, tables.stop_ids, usage.stop_width)
            until = per_row(tables.min_lens).add(-lookahead)  # Gaudi lists no `sub` for int32
            self.masked_until = torch.where(live.used, until, _NEVER)
            restoring = usage.restore_rows
            if restoring is None and tables.restore is not None:
                restoring = per_row(tables.restore) != 0
            self.stops = Edit(live.ids, restoring=restoring)

    def apply(self, logits: torch.Tensor, pos: torch.Tensor) -> None:
        for edit in self.edits:
            edit.apply(logits)
        if self.stops is not None:
            self.stops.apply(logits, pos[:, None] < self.masked_until)


class Live(NamedTuple):
    ids: torch.Tensor
    columns: torch.Tensor  # where each id came from
    used: torch.Tensor  # a column that flags the rows that have any


def _live(ids: torch.Tensor, counts: torch.Tensor, vocab_size: int) -> Live:
    """Replace each stale id by a live one of its row."""
    columns = torch.arange(ids.shape[1], device=ids.device)
    # vLLM lets stop ids outside the vocabulary through, and a scatter would fail on them.
    live = (columns < counts) & (ids >= 0) & (ids < vocab_size)
    last_live = torch.where(live, columns, 0).amax(1, keepdim=True)
    columns = torch.where(live, columns, last_live)
    used = live.any(1, keepdim=True)
    return Live(torch.where(used, ids.gather(1, columns), 0).long(), columns, used)

"""Turn vLLM's per-request tables into the indices of one batch, and apply them."""

from typing import NamedTuple

import torch

from .bias_kernel import Tokens, add_bias, keep_only, mask_tokens, restore_if_all_masked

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


class Plan:
    """All that stays the same from step to step while the batch does.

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

        self.usage = usage
        if usage.allowed_width:
            self.allowed, _ = select(tables.num_allowed, tables.allowed_ids, usage.allowed_width)
        if usage.bias_width:
            self.biased, columns = select(tables.num_biased, tables.biased_ids, usage.bias_width)
            bias = tables.bias[:, : usage.bias_width].index_select(0, slots)
            self.bias = bias.gather(1, columns)
        if usage.stop_width:
            self.stops, _ = select(tables.num_stops, tables.stop_ids, usage.stop_width)
            until = per_row(tables.min_lens) - lookahead
            self.masked_until = torch.where(self.stops.used, until, _NEVER)
            self.restore = None if tables.restore is None else per_row(tables.restore) != 0

    def apply(self, logits: torch.Tensor, pos: torch.Tensor) -> None:
        if self.usage.allowed_width:
            keep_only(logits, self.allowed, self.usage.allowed_rows)
        if self.usage.bias_width:
            add_bias(logits, self.biased, self.bias)
        if self.usage.stop_width:
            early = pos[:, None] < self.masked_until
            before = mask_tokens(logits, Tokens(self.stops.ids, early))
            if self.restore is not None:
                asked = Tokens(self.stops.ids, early & self.restore)
                restore_if_all_masked(logits, asked, before, self.usage.restore_rows)


def _pad(ids: torch.Tensor, counts: torch.Tensor, vocab_size: int) -> tuple[Tokens, torch.Tensor]:
    """Replace each stale id by a live one of its row; also return where each id came from."""
    columns = torch.arange(ids.shape[1], device=ids.device)
    # vLLM lets stop ids outside the vocabulary through, and a scatter would fail on them.
    live = (columns < counts) & (ids >= 0) & (ids < vocab_size)
    last_live = torch.where(live, columns, 0).amax(1, keepdim=True)
    columns = torch.where(live, columns, last_live)
    used = live.any(1, keepdim=True)
    return Tokens(torch.where(used, ids.gather(1, columns), 0).long(), used), columns

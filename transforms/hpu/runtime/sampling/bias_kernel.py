"""Allow-lists, bias and stop tokens, in place, with static shapes and no read-back.

An edit gathers a few logits from every row and scatters them back. Its index is padded to a
bucketed width by repeating a real entry of the row, so the padding writes the same value to
the same place and cannot collide with anything. Only the rows in use are ever swept whole.
"""

from typing import NamedTuple

import torch

MASKED = float("-inf")
NO_BIAS = -0.0  # adding it keeps every bit, also the sign of a zero


class Edit(NamedTuple):
    """A stage that is None is skipped.

    Rows are given by their numbers or, if they are many or only the device knows them, by a
    column of flags.
    """

    ids: torch.Tensor  # [rows, width] int64; all 0 in a row that has none
    bias: torch.Tensor | None = None  # fp32, for each id
    allowing: torch.Tensor | None = None  # the rows that keep no token but these
    # The rows whose grammar may leave nothing but a stop token, which then wins over min_tokens.
    restoring: torch.Tensor | None = None

    def apply(self, logits: torch.Tensor, banned: torch.Tensor | None = None) -> None:
        """`banned` flags the ids to mask, one by one or by row."""
        values = logits.gather(1, self.ids)
        if self.bias is not None:
            values.add_(self.bias)  # this rounds to the logits' dtype once
        if self.allowing is not None:
            _mask_rows(logits, self.allowing)
        if banned is None:
            logits.scatter_(1, self.ids, values)
        elif self.restoring is None:
            logits.scatter_(1, self.ids, values.masked_fill_(banned, MASKED))
        else:
            logits.scatter_(1, self.ids, values.masked_fill(banned, MASKED))
            restored = _all_masked(logits, self.restoring) & values.isfinite()
            logits.scatter_(1, self.ids, values.masked_fill_(banned & ~restored, MASKED))


def _mask_rows(logits: torch.Tensor, rows: torch.Tensor) -> None:
    if rows.dtype == torch.bool:
        logits.masked_fill_(rows, MASKED)
    else:
        logits.index_fill_(0, rows, MASKED)


def _all_masked(logits: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    """A column that flags those of `rows` that have no token left."""
    if rows.dtype == torch.bool:
        return rows & ~(logits > MASKED).any(1, keepdim=True)
    alive = (logits.index_select(0, rows) > MASKED).any(1)
    return ~alive.new_ones(len(logits)).scatter(0, rows, alive)[:, None]

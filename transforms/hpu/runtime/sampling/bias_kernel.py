"""The three stages of logit bias, in place, with static shapes and no read-back.

A stage gathers a few logits from every row and scatters them back. Its index is padded to a
bucketed width by repeating a real entry of the row, so the padding writes the same value to
the same place and cannot collide with anything. Only the rows in use are ever swept whole.
"""

from typing import NamedTuple

import torch

MASKED = float("-inf")
NO_BIAS = -0.0  # adding it keeps every bit, also the sign of a zero


class Tokens(NamedTuple):
    """The tokens that a stage touches in each row of the logits."""

    ids: torch.Tensor  # [rows, width] int64; all 0 in a row that is not used
    used: torch.Tensor  # [rows, 1] bool


def keep_only(logits: torch.Tensor, tokens: Tokens, rows: torch.Tensor | None) -> None:
    """Mask all but `tokens` in the used rows, which `rows` lists if the host knows them."""
    kept = logits.gather(1, tokens.ids)
    if rows is None:
        logits.masked_fill_(tokens.used, MASKED)
    else:
        logits.scatter_(0, rows[:, None].expand(-1, logits.shape[1]), MASKED)
    logits.scatter_(1, tokens.ids, kept)


def add_bias(logits: torch.Tensor, ids: torch.Tensor, bias: torch.Tensor) -> None:
    """Add the fp32 `bias`, rounding to the logits' dtype once. Unused rows have `NO_BIAS`."""
    logits.scatter_(1, ids, logits.gather(1, ids).add_(bias))


def mask_tokens(logits: torch.Tensor, tokens: Tokens) -> torch.Tensor:
    """Mask `tokens`, and return the logits that they had."""
    before = logits.gather(1, tokens.ids)
    logits.scatter_(1, tokens.ids, before.masked_fill(tokens.used, MASKED))
    return before


def restore_if_all_masked(
    logits: torch.Tensor, tokens: Tokens, before: torch.Tensor, rows: torch.Tensor | None
) -> None:
    """Give `tokens` their finite logits back in the used rows that have no token left."""
    if rows is None:
        alive = (logits > MASKED).any(1)
    else:
        alive = (logits.index_select(0, rows) > MASKED).any(1)
        alive = alive.new_ones(len(logits)).scatter(0, rows, alive)
    restore = tokens.used & ~alive[:, None] & before.isfinite()
    logits.scatter_(1, tokens.ids, torch.where(restore, before, logits.gather(1, tokens.ids)))

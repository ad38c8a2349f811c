"""The three stages of logit bias, in place, with static shapes and no read-back.

A stage gathers a few logits from every row and scatters them back. Its index is padded to a
bucketed width by repeating a real entry of the row, so the padding writes the same value to
the same place and cannot collide with anything. Only the rows in use are ever swept whole.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch

MASKED = float("-inf")


def bucket(size: int, *, smallest: int, factor: int) -> int:
    """Round up to `smallest * factor**n`: Gaudi compiles a graph for each new shape."""
    while smallest < size:
        smallest *= factor
    return smallest


def index_width(longest: int) -> int:
    """The padded width of an index whose longest row has `longest` ids; 0 if it has none."""
    return bucket(longest, smallest=16, factor=4) if longest else 0


def row_index(rows: Sequence[int], num_rows: int, device: torch.device) -> torch.Tensor | None:
    """The padded index of `rows`, or None where it is no shorter than the whole batch."""
    size = bucket(len(rows), smallest=1, factor=2)
    if size >= num_rows:
        return None
    padded = [*rows, *[rows[0]] * (size - len(rows))]
    return torch.tensor(padded, dtype=torch.int64).to(device, non_blocking=True)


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


def add_bias(logits: torch.Tensor, tokens: Tokens, bias: torch.Tensor) -> None:
    """Add the fp32 `bias` to `tokens`, rounding to the logits' dtype once."""
    before = logits.gather(1, tokens.ids)
    after = (before + bias).to(logits.dtype)
    logits.scatter_(1, tokens.ids, torch.where(tokens.used, after, before))


def mask_tokens(logits: torch.Tensor, tokens: Tokens) -> torch.Tensor:
    """Mask `tokens`, and return the logits that they had."""
    before = logits.gather(1, tokens.ids)
    logits.scatter_(1, tokens.ids, torch.where(tokens.used, MASKED, before))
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

"""Stand in for the Triton launch of vLLM's `LogitBiasState`."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from .buffers import writes_applied
from .shapes import Array, bucket, row_index
from .state_tables import Tables, TimedPlan, Usage

# For each of vLLM's states: the last plan, with all that it was made from.
plans: WeakKeyDictionary[object, tuple[object, TimedPlan]] = WeakKeyDictionary()


def apply_tables(
    logits: torch.Tensor,
    slots: torch.Tensor,
    pos: torch.Tensor,
    *arguments: torch.Tensor,
    restore: torch.Tensor | None = None,
    lookahead: int,
) -> None:
    """Upstream's launcher: it sees only device tensors, so it can skip nothing."""
    num_rows, vocab_size = logits.shape
    tables = Tables._make((*arguments, restore))
    plan = TimedPlan(tables, Usage.whole(tables), slots[:num_rows], vocab_size, lookahead)
    plan.apply(logits, pos[:num_rows])


def apply_state(
    state: Any,
    logits: torch.Tensor,
    slots: torch.Tensor,
    host_slots: Array,
    pos: torch.Tensor,
    *,
    lookahead: int,
) -> None:
    """Do only what the batch uses. `slots` has an entry a row, `host_slots` one a request."""
    num_rows, vocab_size = logits.shape
    key = (num_rows, vocab_size, host_slots.tobytes(), *_contents(state))
    last_key, plan = plans.get(state, (None, None))
    # With draft tokens, only the device knows which rows belong to which request.
    rows_known = len(host_slots) == num_rows
    if plan is None or key != last_key or not rows_known:
        tables = _tables(state, host_slots)
        usage = _usage(state, host_slots, tables, rows_known)
        plan = TimedPlan(tables, usage, slots[:num_rows], vocab_size, lookahead)
        plans[state] = key, plan
    plan.apply(logits, pos[:num_rows])


def _contents(state: Any) -> list[bytes | int]:
    """A value that changes whenever anything in the state's tables does."""
    mirrored = (
        state.num_allowed_token_ids,
        state.num_logit_bias,
        state.num_stop_token_ids,
        state.min_lens,
        getattr(state, "restore_when_all_masked", None),
    )
    staged = (
        state.allowed_token_ids,
        state.logit_bias_token_ids,
        state.logit_bias,
        state.stop_token_ids,
    )
    return [*(table.np.tobytes() for table in mirrored if table), *map(writes_applied, staged)]


def _tables(state: Any, host_slots: Array) -> Tables:
    restore = getattr(state, "restore_when_all_masked", None)
    return Tables(
        state.num_allowed_token_ids.gpu,
        state.allowed_token_ids.gpu,
        state.num_logit_bias.gpu,
        state.logit_bias_token_ids.gpu,
        state.logit_bias.gpu,
        state.min_lens.gpu,
        state.num_stop_token_ids.gpu,
        state.stop_token_ids.gpu,
        restore.gpu if restore and restore.np[host_slots].any() else None,
    )


def _usage(state: Any, host_slots: Array, tables: Tables, rows_known: bool) -> Usage:
    def width(counts: Any) -> int:
        longest = int(counts.np[host_slots].max(initial=0))
        return bucket(longest, smallest=16, factor=4) if longest else 0

    def rows(flags: Any) -> torch.Tensor | None:
        used = np.flatnonzero(flags.np[host_slots])
        is_known = rows_known and len(used)
        return row_index(used, len(host_slots), tables.bias.device) if is_known else None

    return Usage(
        allowed_width=width(state.num_allowed_token_ids),
        bias_width=width(state.num_logit_bias),
        stop_width=width(state.num_stop_token_ids),
        allowed_rows=rows(state.num_allowed_token_ids),
        restore_rows=None if tables.restore is None else rows(state.restore_when_all_masked),
    )

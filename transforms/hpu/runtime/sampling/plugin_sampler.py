"""Give each row that Intel's model runner samples the treatment that its request asks for.

The runner samples padded subsets of its batch, and swaps and condenses that batch freely. So
nothing here follows batch positions: each call names its requests, row by row.
"""

import copy
from collections.abc import Sequence
from typing import Any

import torch

from .row_processors import Processors, Row, build_processors, is_plain


def attach_processors(
    runner: Any, metadata: Any, logits: torch.Tensor, request_ids: Sequence[str]
) -> None:
    """Make the sampler process these logits. Rows beyond `request_ids` are padding."""
    # The plugin's own allow-list mask ends up on the wrong rows when requests change places.
    metadata.allowed_token_ids_mask = None
    rows = [_row(runner.requests[request_id]) for request_id in request_ids]
    if ours := _processors(runner, rows, logits):
        theirs = metadata.logitsprocs = copy.copy(metadata.logitsprocs)
        theirs.non_argmax_invariant = [*ours.before_temperature, *theirs.non_argmax_invariant]
        theirs.argmax_invariant = [*ours.after_temperature, *theirs.argmax_invariant]


def process_drafts(runner: Any, metadata: Any, logits: torch.Tensor, drafts: Any) -> None:
    """Process, in place, the logits that verify draft tokens: the rejection sampler would not.

    Each request owns equally many rows: one a draft token, one for the bonus token, then padding.
    """
    counts = drafts.num_draft_tokens
    rows_each = len(logits) // len(counts)
    rows = [
        _row(runner.requests[request_id], ahead) if ahead <= count else None
        for request_id, count in zip(runner.input_batch.req_ids, counts, strict=False)
        for ahead in range(rows_each)
    ]
    metadata.logitsprocs = runner.input_batch.logitsprocs  # or bonus rows are processed twice
    if ours := _processors(runner, rows, logits):
        for processor in ours.before_temperature:
            processor.apply(logits)


def _row(request: Any, ahead: int = 0) -> Row | None:
    # Async scheduling leaves the output list behind, but counts placeholders as computed.
    # After a preemption it is the other way round.
    by_position = request.num_computed_tokens + 1 - request.num_prompt_tokens
    generated = max(len(request.output_token_ids), by_position) + ahead
    row = Row(request.sampling_params, generated < request.sampling_params.min_tokens)
    return None if is_plain(row) else row


def _processors(runner: Any, rows: list[Row | None], logits: torch.Tensor) -> Processors | None:
    if not any(rows):
        return None
    rows = [*rows, *[None] * len(logits)][: len(logits)]
    key = logits.shape, [row and (id(row.params), row.too_short) for row in rows]
    last_key, _, processors = getattr(runner, "_forge_processors", (None, None, None))
    if key != last_key:
        processors = build_processors(rows, logits)
        # Holding the rows keeps their parameters alive, so that no id is used again.
        runner._forge_processors = key, rows, processors
    return processors

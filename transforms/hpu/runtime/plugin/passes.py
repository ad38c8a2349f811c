"""Where the tokens of each request lie in one forward pass of Intel's runner."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

import torch


def spans(
    token_ids: torch.Tensor,
    request_ids: Sequence[str],
    is_prompt: bool,
    scheduled: Mapping[str, int] | None,
) -> list[int]:
    """How many tokens each request takes up, with its padding."""
    if scheduled is not None:
        counts = [scheduled[name] for name in request_ids]
        if not is_prompt:  # each has room for the longest run of draft tokens
            return [max(counts)] * len(counts)
        if len(token_ids) < len(counts):  # merged prompts follow each other in one row
            return counts
    return [token_ids.shape[1]] * len(request_ids)


def starts(
    token_ids: torch.Tensor,
    request_ids: Sequence[str],
    is_prompt: bool,
    scheduled: Mapping[str, int],
) -> dict[str, int]:
    """In the flattened batch."""
    ends = accumulate(spans(token_ids, request_ids, is_prompt, scheduled), initial=0)
    return dict(zip(request_ids, ends, strict=False))

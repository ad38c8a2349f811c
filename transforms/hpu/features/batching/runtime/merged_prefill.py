"""The mask of a merged prefill, in which Intel's model runner puts prompts into one row."""

import math
from collections.abc import Sequence

import torch


def hide_unfilled_slots(bias: torch.Tensor, context_lens: Sequence[int], block_size: int) -> None:
    """The bias begins with each request's whole blocks, and the last may be only partly past."""
    start = 0
    for length in context_lens:
        end = start + math.ceil(length / block_size) * block_size
        bias[..., start + length : end] = -math.inf
        start = end

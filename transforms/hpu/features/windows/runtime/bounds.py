"""A sliding window that ends where it should, in the middle of a block of the KV cache.

A bound says in one number where a block's visible slots start and end.
"""

import torch

from ....runtime.sampling.shapes import Array


def start_at(bounds: Array, blocks: Array, starts: Array, size: int) -> None:
    """So far, these blocks are visible from their first slot."""
    bounds[blocks] += starts * (size + 1)


def hidden(slots: torch.Tensor, bounds: torch.Tensor) -> torch.Tensor:
    """[blocks, slots]: those outside their block's bounds."""
    base, bounds = slots.shape[-1] + 1, bounds.unsqueeze(-1)
    return (slots < bounds // base) | (slots >= bounds % base)

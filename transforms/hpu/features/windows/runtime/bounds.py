"""A sliding window that ends where it should, in the middle of a block of the KV cache.

A bound says in one number where a block's visible slots start and end.
"""

from typing import TypeVar

import torch

from ....runtime.sampling.shapes import Array

Slots = TypeVar("Slots", Array, torch.Tensor)


def between(starts: Slots, ends: Slots, size: int) -> Slots:
    """A bound of a block that is visible from its first slot is its end alone."""
    bounds: Slots = starts * (size + 1) + ends
    return bounds


def hidden(slots: torch.Tensor, bounds: torch.Tensor) -> torch.Tensor:
    """[blocks, slots]: those outside their block's bounds."""
    base, bounds = slots.shape[-1] + 1, bounds.unsqueeze(-1)
    return (slots < bounds // base) | (slots >= bounds % base)

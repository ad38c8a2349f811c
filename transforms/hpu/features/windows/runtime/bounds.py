"""A sliding window that ends where it should, in the middle of a block of the KV cache."""

from typing import Any

import torch

from ....runtime.plugin.runner import Runner


class ExactWindows(Runner):
    def _window_buffers(
        self, tables: list[list[int]], slots: torch.Tensor, size: int, /, *args: Any, **kwargs: Any
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The blocks that a decode's windows reach into, their rows, and their bounds.

        `tables` has each row's blocks of this size, up to that of its own token. A bound says in
        one number where a block's visible slots start and end.
        """
        near, skipped = [], []
        for table, slot in zip(tables, slots.flatten().tolist(), strict=False):
            length = (len(table) - 1) * size + slot % size + 1
            first, start = divmod(max(length - self.sliding_window, 0), size)
            near.append(table[first:])
            skipped.append(start)
        blocks, rows, usage = self.get_habana_paged_attn_buffers(
            near, slots.tolist(), *args, **kwargs
        )
        # Padding has the row -1.
        firsts = torch.tensor([*(table[0] for table in near), 0])
        starts = torch.tensor([*skipped, 0])[rows] * (blocks == firsts[rows])
        return blocks, rows, (starts * (size + 1) + usage.long()).int()


def hidden(slots: torch.Tensor, bounds: torch.Tensor) -> torch.Tensor:
    """[blocks, slots]: those outside their block's bounds."""
    base, bounds = slots.shape[-1] + 1, bounds.unsqueeze(-1)
    return (slots < bounds // base) | (slots >= bounds % base)

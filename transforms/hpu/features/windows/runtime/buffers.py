"""A sliding window's blocks, where Intel's code makes the inputs of decodes."""

from typing import Any

import torch

from ....runtime.plugin.runner import Runner
from .bounds import between


class ExactWindows(Runner):
    def _window_buffers(
        self, tables: list[list[int]], slots: torch.Tensor, size: int, /, *args: Any, **kwargs: Any
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The blocks that a decode's windows reach into, their rows, and their bounds.

        `tables` has each row's blocks of this size, up to that of its own token.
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
        return blocks, rows, between(starts, usage.long(), size).int()

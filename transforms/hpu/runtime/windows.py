"""A sliding window that ends where it should, in the middle of a block of the KV cache."""

from collections.abc import Sequence

import torch


class Windows:
    """Those of a decode batch. `tables` has each row's blocks, up to that of its own token."""

    def __init__(
        self, tables: Sequence[list[int]], slots: torch.Tensor, window: int, block_size: int
    ) -> None:
        self.block_size, self.tables, self.skipped = block_size, [], []
        for table, slot in zip(tables, slots.flatten().tolist(), strict=False):
            length = (len(table) - 1) * block_size + slot % block_size + 1
            first, skipped = divmod(max(length - window, 0), block_size)
            self.tables.append(table[first:])
            self.skipped.append(skipped)

    def bounds(self, blocks: torch.Tensor, rows: torch.Tensor, usage: torch.Tensor) -> torch.Tensor:
        """For each block, where its visible slots start and end, as one number."""
        # Padding has the row -1.
        firsts = torch.tensor([*(table[0] for table in self.tables), 0])
        starts = torch.tensor([*self.skipped, 0])[rows] * (blocks == firsts[rows])
        return (starts * (self.block_size + 1) + usage.long()).int()


def hidden(slots: torch.Tensor, bounds: torch.Tensor) -> torch.Tensor:
    """[blocks, slots], from `Windows.bounds`."""
    base, bounds = slots.shape[-1] + 1, bounds.unsqueeze(-1)
    return (slots < bounds // base) | (slots >= bounds % base)

"""The rows of drafts, where Intel's code makes the inputs of decodes."""

from collections.abc import Sequence

import torch

from ....runtime.plugin.runner import Runner
from ....runtime.sampling.shapes import Array


class DraftPadding(Runner):
    def _blocks_seen(
        self, table: torch.Tensor, computed: Array, block_size: int, scheduled: Sequence[int]
    ) -> list[list[int]]:
        """For each row, the blocks up to its own token: a draft may start a new one."""
        rows_each = max(scheduled)
        return [
            table[at, : (computed[at] + ahead if ahead < count else 0) // block_size + 1].tolist()
            for at, count in enumerate(scheduled)
            for ahead in range(rows_each)
        ]

    def _divert_padding(self, blocks: torch.Tensor, scheduled: Sequence[int]) -> None:
        """A request with fewer drafts than another is padded, and that must not be stored."""
        if blocks.shape[1] > 1:
            is_padding = torch.arange(blocks.shape[1]) >= torch.tensor(scheduled)[:, None]
            blocks[: len(scheduled)][is_padding] = self._PAD_BLOCK_ID

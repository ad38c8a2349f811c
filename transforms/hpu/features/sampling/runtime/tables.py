"""Lists of token ids on the device, each written once when its request arrives."""

import numpy as np
import torch

from ....runtime.sampling.shapes import Array, bucket, padded, upload

NARROWEST = 128
GROWTH = 4


def width_for(length: int) -> int:
    return bucket(length, smallest=NARROWEST, factor=GROWTH)


class Table:
    """A row for each list, padded with its last id. Slot 0 stands for having no list."""

    def __init__(self, capacity: int, device: torch.device, *blanks: np.generic) -> None:
        """Each of `blanks` adds a value beside every id, and is that value in slot 0."""
        self.device = device
        self.lengths = np.zeros(capacity + 1, np.int64)
        self.free = list(range(capacity, 0, -1))
        self.blanks = np.int64(0), *blanks
        self.parts: list[torch.Tensor] = []  # the ids, then their values
        self.width = 0

    def add(self, *lists: Array) -> int:
        if not len(lists[0]):
            return 0
        slot = self.free.pop()
        self.lengths[slot] = len(lists[0])
        self.fit()
        index = self._slots[slot : slot + 1]
        for part, values in zip(self.parts, lists, strict=True):
            part.index_copy_(0, index, upload(padded(values, self.width)[None], self.device))
        return slot

    def release(self, slot: int) -> None:
        if slot:
            self.lengths[slot] = 0
            self.free.append(slot)

    def select(self, slots: torch.Tensor) -> list[torch.Tensor]:
        return [part.index_select(0, slots) for part in self.parts]

    def fit(self) -> None:
        """Be as wide as the longest list needs. Step by step, so that the shapes are few."""
        if not self.parts:
            shape = len(self.lengths), NARROWEST
            self._slots = upload(np.arange(len(self.lengths)), self.device)
            self._set([upload(np.full(shape, blank), self.device) for blank in self.blanks])
        wanted = width_for(int(self.lengths.max()))
        while self.width < wanted:
            more = self.width * (GROWTH - 1)
            self._set([torch.cat((p, p[:, -1:].expand(-1, more)), 1) for p in self.parts])
        while self.width > wanted:
            self._set([part[:, : self.width // GROWTH].contiguous() for part in self.parts])

    def _set(self, parts: list[torch.Tensor]) -> None:
        self.parts, self.width = parts, parts[0].shape[1]
        self.columns = torch.arange(self.width, device=self.device)

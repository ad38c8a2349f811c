"""The scores that a request asks to be told, beside each token."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from ....runtime.sampling.shapes import Array, bucket, upload
from .tables import width_for


class Scores(NamedTuple):
    """A row for each token: that token first, then the others. vLLM's order of fields."""

    ids: Array
    values: Array
    ranks: Array


class Wanted(NamedTuple):
    """The `most` best tokens of each row, or in some rows the `chosen` ones."""

    most: int
    chosen: Mapping[int, Sequence[int]] = {}
    chosen_ids: torch.Tensor | None = None  # the same, padded

    def report(self, scores: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
        """For one download: the ids, the rank, the values. float32 holds any id exactly."""
        own = scores.gather(1, tokens := tokens[:, None])
        values, ids = scores.topk(min(bucket(self.most, smallest=8, factor=4), scores.shape[1]))
        ranks = (scores >= own).sum(1, keepdim=True, dtype=torch.float32)
        parts = [tokens.float(), ids.float(), ranks, own, values]
        if self.chosen_ids is not None:
            parts.append(scores.gather(1, self.chosen_ids))
        return torch.cat(parts, 1)

    def read(self, report: Array) -> Scores:
        end = report.shape[1] - (0 if self.chosen_ids is None else self.chosen_ids.shape[1])
        ranks = end // 2
        ids = report[:, : self.most + 1].astype(np.int32)
        values = report[:, ranks + 1 : ranks + self.most + 2].copy()
        for row, chosen in self.chosen.items():
            ids[row, 1 : len(chosen) + 1] = chosen
            values[row, 1 : len(chosen) + 1] = report[row, end : end + len(chosen)]
        return Scores(ids, values, report[:, ranks].astype(np.int64))


def wanted(
    most: int, chosen: Mapping[int, Sequence[int]], num_rows: int, device: torch.device
) -> Wanted:
    if not chosen:
        return Wanted(most)
    ids = np.zeros((num_rows, width_for(max(map(len, chosen.values())))), np.int64)
    for row, own in chosen.items():
        ids[row, : len(own)] = own
    return Wanted(most, chosen, upload(ids, device))

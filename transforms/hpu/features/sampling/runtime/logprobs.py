"""The scores that a request asks to be told, beside each token."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from ....runtime.sampling.shapes import Array, Backend, bucket, compiled, upload
from .tables import width_for


class Scores(NamedTuple):
    """A row for each token: that token first, then the others. vLLM's order of fields."""

    ids: Array
    values: Array
    ranks: Array


def log_softmax(logits: torch.Tensor) -> torch.Tensor:
    return logits.log_softmax(1, dtype=torch.float32)


def _ranked(scores: torch.Tensor, tokens: torch.Tensor, count: int) -> tuple[torch.Tensor, ...]:
    own = scores.gather(1, tokens[:, None])
    values, ids = scores.topk(count)
    ids = torch.cat((tokens[:, None], ids), 1).int()
    return ids, torch.cat((own, values), 1), (scores >= own).sum(1)


class Report:
    """The `count` best tokens of each row, or in some rows the `chosen` ones. Read it later."""

    def __init__(
        self,
        scores: torch.Tensor,
        tokens: torch.Tensor,
        count: int,
        chosen: Mapping[int, Sequence[int]],
        backend: Backend,
    ) -> None:
        self.count, self.chosen = count, chosen
        width = min(bucket(count, smallest=8, factor=4), scores.shape[1])
        self.ranked = compiled(_ranked, backend)(scores, tokens, width)
        if chosen:
            ids = np.zeros((len(scores), width_for(max(map(len, chosen.values())))), np.int64)
            for row, wanted in chosen.items():
                ids[row, : len(wanted)] = wanted
            self.of_chosen = scores.gather(1, upload(ids, scores.device))

    def read(self) -> Scores:
        ids, values, ranks = (part.cpu().numpy() for part in self.ranked)
        ids, values = ids[:, : self.count + 1], values[:, : self.count + 1]
        of_chosen = self.of_chosen.cpu().numpy() if self.chosen else values
        for row, wanted in self.chosen.items():
            ids[row, 1 : len(wanted) + 1] = wanted
            values[row, 1 : len(wanted) + 1] = of_chosen[row, : len(wanted)]
        return Scores(ids, values, ranks)

"""Rotary positions with an axis each for time, height and width, as Qwen's vision models have."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ....runtime.plugin.requests import RequestState
from ....runtime.plugin.runner import Runner


class Axes(Runner):
    def _align_and_pad_mrope_positions(
        self,
        req_ids: Sequence[str],
        context_lens: Sequence[int],
        query_lens: Sequence[int],
        bucketing: tuple[int, int],
        padding_gen: int,
    ) -> Tensor:
        rows, width = bucketing
        chunks = [
            _chunk(self.requests[id], start, start + count)
            for id, start, count in zip(req_ids, context_lens, query_lens, strict=False)
        ]
        if rows > 1:
            chunks = [_padded(it, width, padding_gen) for it in chunks]
        return _padded(torch.cat(chunks, 1), rows * width, padding_gen).int()

    def _axes_of_decodes(self, positions: Tensor, count: int) -> Tensor:
        """From plain ones, with a row for each request and a column for each draft."""
        ids = self.input_batch.req_ids[:count]
        shifts = torch.tensor([int(self.requests[it].mrope_position_delta) for it in ids])
        shifted = positions + _padded(shifts, len(positions), 0)[:, None]
        return shifted.clamp(min=0).flatten().repeat(3, 1).int()


def _chunk(request: RequestState, start: int, stop: int) -> Tensor:
    """A preempted request computes its output anew, which lies past the positions that it has."""
    own = request.mrope_positions[:, start:stop]
    later = torch.arange(start + own.shape[1], stop) + int(request.mrope_position_delta)
    return torch.cat([own, later.expand(len(own), -1)], 1)


def _padded(numbers: Tensor, length: int, filler: int) -> Tensor:
    return torch.nn.functional.pad(numbers, (0, length - numbers.shape[-1]), value=filler)

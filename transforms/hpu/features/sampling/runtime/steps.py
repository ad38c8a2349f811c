"""Sample a step of Intel's runner, which reorders its batch and samples padded parts of it."""

from collections.abc import Collection, Mapping, Sequence
from itertools import filterfalse
from typing import TYPE_CHECKING

import numpy as np
import torch

from ....runtime.plugin.parts import InputBatch
from ....runtime.plugin.requests import RequestState
from ....runtime.plugin.step import Step
from ....runtime.sampling.shapes import Array
from .logprobs import Report
from .requests import Options
from .sampler import Rows, Sampler

if TYPE_CHECKING:
    from vllm.v1.outputs import LogprobsLists

REJECTED = -1  # vLLM's mark for the places after the last accepted token


class StepSampler:
    def __init__(self, options: Options, requests: Mapping[str, RequestState]) -> None:
        self.sampler, self._requests = Sampler(options), requests
        self.begin(Step(), {})

    def forget(self, step: Step) -> None:
        """Drop the requests that leave the batch. One that returns brings its tokens along."""
        known, scheduled = self.sampler.requests.settings, step.num_scheduled_tokens
        waiting = {*filterfalse(scheduled.__contains__, known)}
        # An id may come again at once: as another request, or with more of a streamed prompt.
        self.sampler.forget(waiting | {request.req_id for request in step.scheduled_new_reqs})

    def begin(self, step: Step, grammars: Mapping[str, Array]) -> None:
        """A grammar has a mask for each of its request's drafts, and one more."""
        self._drafts, self._grammars = step.scheduled_spec_decode_tokens, grammars
        # For each call of the sampler: its scores, and by request the rows whose tokens count.
        self._reports: list[tuple[Report, dict[str, range]]] = []

    def sample(
        self,
        logits: torch.Tensor,
        request_ids: list[str],
        batch: InputBatch,
        unfinished: Collection[int] = (),
    ) -> torch.Tensor:
        """A row of tokens for each request, and for the padding after them."""
        places = _places(batch, request_ids)
        computed, prompts = batch.num_computed_tokens_cpu, batch.num_prompt_tokens
        lengths = np.maximum(computed[places] + 1, prompts[places])
        if self._drafts and any(self._drafts.get(id) for id in request_ids):
            return self._verify_drafts(logits, request_ids, lengths)

        ids: list[str | None] = [*request_ids]
        if unfinished:  # such a prompt has a row too, and its token is dropped
            ids = [None if at in unfinished else id for id, at in zip(ids, places, strict=True)]
        masks, grammars = self._grammars, {}
        if masks:
            grammars = {row: masks[id][0] for row, id in enumerate(ids) if id and id in masks}
        tokens, report = self.sampler(logits, Rows(ids, lengths, (), grammars), self._requests)
        if report:
            counted = {id: range(at, at + 1) for at, id in enumerate(ids) if id}
            self._reports.append((report, counted))
        return tokens.int().unsqueeze(1)

    def logprobs(self, batch: InputBatch) -> "LogprobsLists | None":
        """Those of this step: an entry for each token, in the order of the batch."""
        if not (reports := self._reports):
            return None
        from vllm.v1.outputs import LogprobsLists

        counts = {id: len(rows) for _, counted in reports for id, rows in counted.items()}
        starts = np.cumsum([0, *(counts.get(id, 0) for id in batch.req_ids)]).tolist()
        shape = starts[-1], 1 + max(report.count for report, _ in reports)
        ids, values = np.zeros(shape, np.int32), np.full(shape, -np.inf, np.float32)
        ranks = np.zeros(starts[-1], np.int64)
        for report, counted in reports:
            scores = report.read()
            rows = [row for own in counted.values() for row in own]
            to = [
                starts[batch.req_id_to_index[id]] + ahead
                for id, own in counted.items()
                for ahead in range(len(own))
            ]
            ids[to, : report.count + 1] = scores.ids[rows]
            values[to, : report.count + 1] = scores.values[rows]
            ranks[to] = scores.ranks[rows]
        return LogprobsLists(ids, values, ranks, starts)

    def _verify_drafts(
        self, logits: torch.Tensor, request_ids: Sequence[str], lengths: Array
    ) -> torch.Tensor:
        """Sample at every position, and keep the tokens up to the first that is not its draft.

        The drafts are not random, so this accepts them as often as rejection sampling does.
        """
        drafts = [self._drafts.get(id, []) for id in request_ids]
        rows_each = 1 + max(map(len, drafts))
        ids: list[str | None] = []
        proposed: list[int] = []
        grammars: dict[int, Array] = {}
        for id, own in zip(request_ids, drafts, strict=True):
            grammars |= dict(enumerate(self._grammars.get(id, ()), len(ids)))
            ids += [id] * (len(own) + 1) + [None] * (rows_each - len(own) - 1)
            proposed += [max(token, 0) for token in own] + [0] * (rows_each - len(own))
        lengths = (lengths[:, None] + np.arange(rows_each)).ravel()
        rows = Rows(ids, lengths, proposed, grammars)
        tokens, report = self.sampler(logits, rows, self._requests)

        sampled = tokens.int().cpu().numpy().reshape(-1, rows_each)
        accepted, counted = np.full_like(sampled, REJECTED), {}
        for at, (id, own) in enumerate(zip(request_ids, drafts, strict=True)):
            differing = (i for i, token in enumerate(own) if token != sampled[at, i])
            count = 1 + next(differing, len(own))
            accepted[at, :count] = sampled[at, :count]
            counted[id] = range(at * rows_each, at * rows_each + count)
        if report:
            self._reports.append((report, counted))
        return torch.from_numpy(accepted)


def _places(batch: InputBatch, request_ids: list[str]) -> Array:
    if request_ids == batch.req_ids[: len(request_ids)]:  # as those that decode are
        return np.arange(len(request_ids))
    return np.array([batch.req_id_to_index[id] for id in request_ids], np.int64)

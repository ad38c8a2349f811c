"""Sample a step of Intel's runner, which reorders its batch and samples padded parts of it."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch

from ....runtime.plugin.parts import InputBatch
from ....runtime.plugin.requests import RequestState
from ....runtime.plugin.step import Step
from ....runtime.sampling.shapes import Array
from .drawn import Drawn
from .sampler import Rows, Sampler
from .settings import Options

if TYPE_CHECKING:
    from vllm.v1.outputs import LogprobsLists

REJECTED = -1  # vLLM's mark for the places after the last accepted token


class Call(NamedTuple):
    """One of a step's calls of the sampler."""

    ids: list[str | None]  # for the first rows, whose token each has; None if it does not count
    drawn: Drawn


class StepSampler:
    def __init__(self, options: Options, requests: Mapping[str, RequestState]) -> None:
        self.sampler, self._requests = Sampler(options), requests
        self.begin(Step(), {})

    def forget(self, step: Step) -> None:
        """Drop the requests that leave the batch. One that returns brings its tokens along."""
        if waiting := self.sampler.requests.settings.keys() - step.num_scheduled_tokens.keys():
            self.sampler.forget(sorted(waiting))
        if step.scheduled_new_reqs:
            # An id may come again at once: as another request, or with more of a streamed prompt.
            self.sampler.forget([request.req_id for request in step.scheduled_new_reqs])

    def begin(self, step: Step, grammars: Mapping[str, Array]) -> None:
        """A grammar has a mask for each of its request's drafts, and one more."""
        self._drafts, self._grammars = step.scheduled_spec_decode_tokens, grammars
        self.calls: list[Call] = []

    def sample(
        self,
        logits: torch.Tensor,
        request_ids: list[str],
        batch: InputBatch,
        unfinished: Collection[int] = (),
    ) -> torch.Tensor:
        """A token for each request and for the padding after them; with drafts, a row of tokens."""
        lengths = _lengths(batch, request_ids)
        if self._drafts and any(self._drafts.get(id) for id in request_ids):
            return self._verify_drafts(logits, request_ids, lengths)

        ids: list[str | None] = [*request_ids]
        if unfinished:  # such a prompt has a row too, and its token is dropped
            ids = [None if batch.req_id_to_index[id] in unfinished else id for id in request_ids]
        masks, grammars = self._grammars, {}
        if masks:
            grammars = {row: masks[id][0] for row, id in enumerate(ids) if id and id in masks}
        drawn = self.sampler(logits, Rows(ids, lengths, (), grammars), self._requests)
        self.calls.append(Call(ids, drawn))
        return drawn.tokens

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
        drawn = self.sampler(logits, rows, self._requests)

        sampled = drawn.read_tokens()
        accepted = np.full((len(request_ids), rows_each), REJECTED, np.int32)
        counted: list[str | None] = []
        for at, (id, own) in enumerate(zip(request_ids, drafts, strict=True)):
            tokens = sampled[at * rows_each : (at + 1) * rows_each]
            count = 1 + next((i for i, it in enumerate(own) if it != tokens[i]), len(own))
            accepted[at, :count] = tokens[:count]
            counted += [id] * count + [None] * (rows_each - count)
        self.calls.append(Call(counted, drawn))
        return torch.from_numpy(accepted)


def logprobs_of(calls: Sequence[Call], places: Mapping[str, int]) -> "LogprobsLists | None":
    """An entry for each token, in the order of its request's place."""
    if not (widths := [1 + call.drawn.wanted.most for call in calls if call.drawn.wanted]):
        return None
    from vllm.v1.outputs import LogprobsLists

    owners, parts = [], []
    for call in (it for it in calls if it.drawn.wanted):
        rows = [row for row, id in enumerate(call.ids) if id]
        owners += [places[id] for id in call.ids if id]
        ids, values, ranks = (part[rows] for part in call.drawn.read_scores())
        if missing := max(widths) - ids.shape[1]:
            ids = np.pad(ids, ((0, 0), (0, missing)))
            values = np.pad(values, ((0, 0), (0, missing)), constant_values=-np.inf)
        parts.append((ids, values, ranks))
    order = np.argsort(owners, kind="stable")
    counts = np.bincount(np.array(owners, np.int64), minlength=len(places))
    columns = (np.concatenate(column)[order] for column in zip(*parts, strict=True))
    return LogprobsLists(*columns, [0, *counts.cumsum().tolist()])


def _lengths(batch: InputBatch, request_ids: list[str]) -> Array:
    """A prompt is sampled only after its last chunk."""
    places: Array | slice = slice(len(request_ids))  # as for those that decode
    if request_ids != batch.req_ids[: len(request_ids)]:
        places = np.array([batch.req_id_to_index[id] for id in request_ids], np.int64)
    computed, prompts = batch.num_computed_tokens_cpu, batch.num_prompt_tokens
    lengths: Array = np.maximum(computed[places] + 1, prompts[places])
    return lengths

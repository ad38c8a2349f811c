"""Under async scheduling, a step's tokens reach the next step on the card, and the host later."""

from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING

import numpy as np
import torch
from vllm.v1.outputs import AsyncModelRunnerOutput

from ....runtime.plugin.step import Answer
from ....runtime.sampling.shapes import Array
from ...sampling.runtime.runner import HasSampler
from ...sampling.runtime.steps import Call, logprobs_of

if TYPE_CHECKING:
    from vllm.v1.outputs import KVConnectorOutput, LogprobsLists


class Arriving(AsyncModelRunnerOutput):  # type: ignore[misc]
    """An answer that still lacks its tokens and logprobs."""

    def __init__(self, answer: Answer, calls: Sequence[Call]) -> None:
        self._answer, self._calls = answer, calls
        for call in calls:
            call.drawn.send()

    def get_output(self) -> Answer:
        answer = self._answer
        tokens, places = answer.sampled_token_ids, answer.req_id_to_index
        for call in self._calls:
            for id, token in zip(call.ids, call.drawn.read_tokens(), strict=False):
                if id:
                    tokens[places[id]] = [token]
        answer.logprobs = logprobs_of(self._calls, places)
        return answer

    def get_kv_connector_output(self) -> "KVConnectorOutput | None":
        return self._answer.kv_connector_output


class HasTokensInFlight(HasSampler):
    _in_flight: Sequence[Call] = ()
    """The sampler's calls in the step before. That for the decodes is the last."""

    def _tokens_in_flight(self, ids: list[str], total: int) -> torch.Tensor | None:
        """Those of these rows, if they lie in the right order already."""
        if self._in_flight and (last := self._in_flight[-1]).ids == ids:
            return last.drawn.tokens if last.drawn.tokens.shape[0] == total else None
        return None

    def _places_in_flight(self, ids: list[str], total: int) -> dict[str, Array]:
        """Where each row's token lies: among the host's `total`, or among those that follow."""
        found: dict[str | None, int] = {}
        start = total
        for call in self._in_flight:
            found.update(zip(call.ids, count(start)))
            start += call.drawn.tokens.shape[0]
        if found.keys().isdisjoint(ids):
            return {}
        return {"places": np.array([*map(found.get, ids, count()), *range(len(ids), total)])}

    def _with_tokens_in_flight(
        self, from_host: torch.Tensor, places: torch.Tensor | None
    ) -> torch.Tensor:
        if places is None:
            return from_host
        drawn = (call.drawn.tokens for call in self._in_flight)
        return torch.cat([from_host, *drawn]).index_select(0, places)


class AnswersLater(HasTokensInFlight):
    def _logprobs(self) -> "LogprobsLists | None":
        return None if self.use_async_scheduling else super()._logprobs()

    def _keep_tokens_in_flight(self) -> None:
        self._in_flight = self.sampling.calls

    def _answer_later(self, answer: Answer) -> Arriving:
        return Arriving(answer, self._in_flight)

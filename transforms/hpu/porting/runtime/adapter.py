"""The one place that knows how each release of vLLM's scheduler speaks to a worker.

It needs vLLM alone. The worker passes every message through it, in both directions.

In earlier releases a preempted request comes back among the known ones, marked as resumed, and one
that has sat out a step brings its tokens. In later ones the first comes as a new request, and the
worker must have kept the tokens of the second.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

from vllm.v1.outputs import AsyncModelRunnerOutput, ModelRunnerOutput

from ...runtime.plugin.step import Answer, KnownRequests, NewRequest, Step
from .answers import Awaited, for_vllm
from .layouts import as_caches
from .messages import CachedRequestData, NewRequestData, SchedulerOutput

# The requests of a step, each with the position after its last scheduled token.
_Ends = Sequence[tuple[NewRequest, int]]


class Adapter:
    caches = staticmethod(as_caches)

    def __init__(self) -> None:
        self._requests: dict[str, NewRequest] = {}
        self._ends: _Ends = ()
        self._awaited: Awaited | None = None

    def step(self, sent: SchedulerOutput) -> Step:
        for id in sent.finished_req_ids:
            self._requests.pop(id, None)
        resumed, known = self._split(sent.scheduled_cached_reqs)
        new = [*map(_as_new, sent.scheduled_new_reqs), *resumed]
        step = Step(
            scheduled_new_reqs=new,
            scheduled_cached_reqs=known,
            resumed_req_ids={it.req_id for it in new if self._is_resumed(it)},
            finished_req_ids=sent.finished_req_ids,
            num_scheduled_tokens=sent.num_scheduled_tokens,
            total_num_scheduled_tokens=sent.total_num_scheduled_tokens,
            scheduled_spec_decode_tokens=sent.scheduled_spec_decode_tokens,
            scheduled_encoder_inputs=sent.scheduled_encoder_inputs,
            free_encoder_mm_hashes=sent.free_encoder_mm_hashes,
            kv_connector_metadata=sent.kv_connector_metadata,
        )
        for it in new:  # a copy, since the runner adds to its own
            self._requests[it.req_id] = replace(it, output_token_ids=[*it.output_token_ids])
        self._ends = self._ends_of(step) if known.all_token_ids is self else ()
        return step

    def output(
        self, answer: Answer | AsyncModelRunnerOutput | ModelRunnerOutput | None
    ) -> AsyncModelRunnerOutput | ModelRunnerOutput | None:
        """What is vLLM's own already, such as its empty output, stays as it is."""
        if isinstance(answer, Answer):
            _keep_tokens(self._ends, answer)
            return for_vllm(answer)
        if not isinstance(answer, AsyncModelRunnerOutput):
            return answer
        # The step before is done by now, so the device never waits. Of several workers, vLLM
        # asks only one for its answer.
        self._catch_up()
        awaited = Awaited(answer, partial(_keep_tokens, self._ends))
        self._awaited = awaited if self._ends else None
        return awaited

    def __getitem__(self, request_id: str) -> list[int]:
        """All tokens of a request, where the scheduler does not send them."""
        self._catch_up()
        request = self._requests[request_id]
        return request.prompt_token_ids + request.output_token_ids

    def _split(self, sent: CachedRequestData) -> tuple[list[NewRequest], KnownRequests]:
        """Those that were preempted, and those that have kept their blocks."""
        known = KnownRequests(
            sent.req_ids,
            sent.new_block_ids,
            sent.num_computed_tokens,
            sent.num_output_tokens,
            sent.new_token_ids,
            getattr(sent, "all_token_ids", self),
        )
        if not (marked := getattr(sent, "resumed_req_ids", None)):
            return [], known
        rows = range(len(known.req_ids))
        resumed = [self._resumed(known, at) for at in rows if known.req_ids[at] in marked]
        kept = [at for at in rows if known.req_ids[at] not in marked]
        columns = {name: it for name, it in vars(known).items() if it and isinstance(it, list)}
        vars(known).update({name: [it[at] for at in kept] for name, it in columns.items()})
        return resumed, known

    def _resumed(self, known: KnownRequests, row: int) -> NewRequest:
        first, blocks = self._requests[id := known.req_ids[row]], known.new_block_ids[row]
        assert blocks is not None
        return replace(
            first,
            block_ids=blocks,
            num_computed_tokens=known.num_computed_tokens[row],
            output_token_ids=known.all_token_ids[id][len(first.prompt_token_ids) :],
        )

    def _is_resumed(self, request: NewRequest) -> bool:
        """One that comes again with more of its prompt is not."""
        first = self._requests.get(request.req_id)
        return first is not None and first.prompt_token_ids == request.prompt_token_ids

    def _ends_of(self, step: Step) -> _Ends:
        known = step.scheduled_cached_reqs
        starts = dict(zip(known.req_ids, known.num_computed_tokens, strict=True))
        starts |= {it.req_id: it.num_computed_tokens for it in step.scheduled_new_reqs}
        counts = step.num_scheduled_tokens
        return [(self._requests[id], start + counts[id]) for id, start in starts.items()]

    def _catch_up(self) -> None:
        if self._awaited:
            self._awaited.get_output()
            self._awaited = None


class Adapted:
    """A worker with an adapter."""

    @cached_property
    def adapter(self) -> Adapter:
        return Adapter()


def _as_new(sent: NewRequestData) -> NewRequest:
    return NewRequest(
        req_id=sent.req_id,
        prompt_token_ids=sent.prompt_token_ids,
        mm_features=sent.mm_features,
        sampling_params=sent.sampling_params,
        pooling_params=sent.pooling_params,
        block_ids=sent.block_ids,
        num_computed_tokens=sent.num_computed_tokens,
        lora_request=sent.lora_request,
        output_token_ids=(sent.prefill_token_ids or [])[len(sent.prompt_token_ids or ()) :],
    )


def _keep_tokens(ends: _Ends, answer: Answer) -> None:
    for request, end in ends:
        # A chunk that leaves tokens to compute may have a row too.
        if end >= len(request.prompt_token_ids) + len(request.output_token_ids):
            row = answer.req_id_to_index[request.req_id]
            request.output_token_ids += answer.sampled_token_ids[row]

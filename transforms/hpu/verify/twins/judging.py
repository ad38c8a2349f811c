"""Compare an engine's logprobs with transformers'."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import torch

from ..serving.traffic import Answer, Logprobs, Request, Wave, Wrong

TOLERANCE = 0.15
"""Of a logprob, unless rounding alone comes near it."""
_ROUNDINGS, _WIDEST = 3, 0.5
_EVENTS = {
    "chunked": "chunked prompts",
    "cache hit": "cache hits",
    "preempted": "preemption",
    "drafts accepted": "drafts",
    "image": "images",
    "video": "video",
}


class Reference(Protocol):
    def logprobs(
        self, request: Request, tokens: Sequence[int], rounded: bool = False
    ) -> torch.Tensor: ...


class CannotJudge(Exception):
    """Nothing can be said of the engine."""


class _Error(NamedTuple):
    size: float
    position: int


def judge_traffic(
    reference: Reference, serve: Callable[[Wave], list[Answer]], waves: Sequence[Wave]
) -> str:
    """Says what was seen. Raises `Wrong` or `CannotJudge`."""
    errors, events = [], set[str]()
    for wave in waves:
        for request, answer in zip(wave.requests, serve(wave), strict=True):
            errors.append(check(reference, request, answer))
            events |= answer.events | {*(request.media.data if request.media else ())}
    seen = ", ".join(["mixed batches", *(_EVENTS[it] for it in _EVENTS if it in events)])
    return f"{len(errors)} requests within {max(errors):.2f} of transformers' logprobs, with {seen}"


def check(reference: Reference, request: Request, answer: Answer) -> float:
    """Gives the largest error. Raises `Wrong` or `CannotJudge`."""
    if answer.refusal is not None:
        raise Wrong(f"a request was refused: {answer.refusal}")
    if request.media and answer.prompt != request.prompt:
        counts = (
            f"{len(answer.prompt or ())} tokens, where transformers makes {len(request.prompt)}"
        )
        raise Wrong(f"a prompt with media has become other tokens: {counts}")
    completion, wanted = answer.completions[0], request.params["max_tokens"]
    said = dict(enumerate(completion.logprobs or (), start=len(request.prompt)))
    if len(said) != wanted or len(completion.tokens) != wanted:
        raise Wrong(f"{len(completion.tokens)} tokens and {len(said)} logprobs, not {wanted}")
    if "prompt_logprobs" in request.params:
        if len(given := answer.prompt_logprobs or []) != len(request.prompt):
            raise Wrong(f"{len(given)} prompt logprobs for {len(request.prompt)} tokens")
        said |= {at: entries for at, entries in enumerate(given) if entries}

    tokens = [*request.prompt, *completion.tokens]
    right = reference.logprobs(request, tokens[:-1])
    if not right.isfinite().all():
        raise CannotJudge("transformers' own logprobs for the twin are not finite")
    worst = max(_errors(said, right, tokens, request))
    if worst.size <= TOLERANCE:
        return worst.size

    rows = [at - 1 for at in said]
    rounding = float(
        (reference.logprobs(request, tokens[:-1], rounded=True) - right)[rows].abs().max()
    )
    if worst.size > _ROUNDINGS * rounding:
        kinds = [*(request.media.data if request.media else ()), *sorted(answer.events)]
        events = "".join(f", {kind}" for kind in kinds)
        raise Wrong(
            f"a logprob is off by {worst.size:.2f} at position {worst.position} (a prompt of "
            f"{len(request.prompt)} tokens{events}), and rounding explains {rounding:.2f}"
        )
    if worst.size > _WIDEST or math.isnan(rounding):
        raise CannotJudge(
            f"in transformers too, rounding moves the twin's logprobs by {rounding:.2f}"
        )
    return worst.size


def _errors(
    said: dict[int, Logprobs], right: torch.Tensor, tokens: list[int], request: Request
) -> Iterator[_Error]:
    for at, entries in said.items():
        row = right[at - 1]
        values = torch.tensor([value for value, _ in entries.values()])
        yield _Error(float((values - row[list(entries)]).abs().nan_to_num(torch.inf).max()), at)
        if at >= len(request.prompt):  # the chosen token and the best may each be off
            best = row[request.params.get("allowed_token_ids", slice(None))].max()
            yield _Error(float(best - row[tokens[at]]) / 2, at)

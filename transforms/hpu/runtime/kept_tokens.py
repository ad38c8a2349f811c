"""Each request's output so far, which the scheduler sends only with a new request."""

from typing import Any

import torch

from .sampling.output_rules import HostCopy


def brought(new_request: Any) -> Any:
    """A preempted request comes as a new one."""
    return new_request.prefill_token_ids[len(new_request.prompt_token_ids) :]


def keep(runner: Any, scheduler_output: Any, tokens: torch.Tensor) -> None:
    """Under async scheduling. They are read a step later, so that the device never waits."""
    _read(runner)
    batch, scheduled = runner.input_batch, scheduler_output.num_scheduled_tokens
    places = [
        (runner.requests[id], start + scheduled[id])
        for id, start in zip(batch.req_ids, batch.num_computed_tokens_cpu.tolist(), strict=False)
    ]
    runner._forge_awaited = places, HostCopy(tokens.flatten())


def of(runner: Any, request_id: str) -> Any:
    """All that the request has generated."""
    _read(runner)
    return runner.requests[request_id].output_token_ids


def _read(runner: Any) -> None:
    if awaited := vars(runner).pop("_forge_awaited", None):
        places, copy = awaited
        for (request, position), token in zip(places, copy.tokens, strict=False):
            # A chunk that leaves tokens to compute has a row too.
            if position == request.num_tokens:
                request.output_token_ids.append(token)

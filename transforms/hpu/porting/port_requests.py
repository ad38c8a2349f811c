"""The scheduler sends a preempted request as a new one, and never sends tokens for a known one."""

from ..recipes import When, recipe
from .contract import STEPS, resumes_as_new

TRANSFORM = recipe(
    id="port-requests",
    summary="Continue a preempted request that comes back as a new one",
    fault="After a preemption, a request goes on with garbage tokens, and there is no error.",
    why=(
        "The scheduler now sends it as new, with its output in `prefill_token_ids`. And it no "
        "longer sends the tokens of a request that has sat out a step."
    ),
    change="The adapter brings that output along, and keeps the tokens that the runner samples.",
    not_needed="the scheduler says which requests are resumed, and sends their tokens",
    rules=[
        When(resumes_as_new, *STEPS),
    ],
)

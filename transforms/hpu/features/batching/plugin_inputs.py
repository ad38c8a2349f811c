"""Intel's runner feeds the model wrongly when a request comes back to the batch."""

from ...porting import contract
from ...recipes import (
    BATCH,
    RUNNER,
    SCHEDULER,
    Expect,
    Extend,
    Needs,
    Patch,
    Unless,
    When,
    Wherever,
    has,
    recipe,
)
from ...rules.decodes import rebuilds_decodes

TRANSFORM = recipe(
    id="plugin-inputs",
    summary="Feed the right tokens to a request that has waited or was preempted",
    fault="A request that sits out a step repeats a token; a preempted one gets several at once",
    why=(
        "Under async scheduling, the input buffer gets only the tokens of the step before. And the "
        "output that a preempted request computes again is prompt only if nothing was cached."
    ),
    change=(
        "The worker passes each message through an adapter, which makes a preempted request a new "
        "one. The host's tokens fill the gaps, and all that is computed again counts as prompt."
    ),
    retire="When the plugin passes `forge verify --serving` without it.",
    rules=[
        Unless(
            rebuilds_decodes,
            Extend(RUNNER, "batching.inputs.KnownTokens"),
            Expect(RUNNER / "_create_decode_input_data", "self._prepare_input_ids($_)"),
        ),
        Unless(contract.resumes_as_new, *contract.STEPS),
        Unless(contract.answers_by_order, *contract.ANSWERS),
        Unless(contract.places_layers, *contract.CACHES),
        Patch(
            BATCH / "add_request",
            """
              if $request.num_computed_tokens == 0:
                  self.num_prompt_tokens[$_] = $_ + len($request.output_token_ids)

            # With a hit in the prefix cache, a preempted request does not start from the start.
            - $request.num_computed_tokens == 0
            + $request.num_computed_tokens + 1 < $request.num_tokens
            """,
        ),
        Needs(BATCH.module / "CachedRequestState", "num_tokens"),
        # A reset of the prefix cache drops the tokens in flight. vLLM counts them, where it once
        # had a flag.
        When(
            has("vllm.v1.request.Request.async_tokens_to_discard"),
            Wherever(
                SCHEDULER,
                """
                - if $request.discard_latest_async_tokens:
                -     $_
                + if $request.async_tokens_to_discard:
                +     $request.async_tokens_to_discard -= 1
                """,
            ),
        ),
    ],
)

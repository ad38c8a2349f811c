"""A token that is in flight when its request is preempted is no longer thrown away."""

from forge import Context

from ..recipes import SCHEDULER, PassOn, Patch, When, lacks, recipe, takes

METHOD = "_update_request_with_output"
BASE = f"vllm.v1.core.sched.async_scheduler.AsyncScheduler.{METHOD}"


def _marks_stale_tokens(context: Context) -> bool:
    return takes(BASE, "is_stale")(context) and lacks(SCHEDULER / METHOD, "is_stale")(context)


TRANSFORM = recipe(
    id="port-stale-tokens",
    summary="Deliver the token that was in flight when its request was preempted",
    fault="TypeError: _update_request_with_output() got an unexpected keyword argument 'is_stale'",
    why="vLLM's scheduler now marks such a token as stale, where it used to discard it.",
    change="The plugin's scheduler takes the mark, and passes the token on.",
    not_needed="the plugin's scheduler takes what vLLM's passes",
    rules=[
        When(
            _marks_stale_tokens,
            Patch(
                SCHEDULER / METHOD,
                """
                # A preemption takes the placeholders away, so a stale token has none.
                - $request.num_output_placeholders == 0
                + not is_stale and $_

                - if $request.discard_latest_async_tokens:
                -     $_
                """,
            ),
            PassOn(SCHEDULER / METHOD, "is_stale", default="False"),
        ),
    ],
)

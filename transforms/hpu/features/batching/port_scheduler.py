"""The plugin's scheduler mends two counters that vLLM no longer has, in copies of its methods."""

from ...porting.moves import FITS, is_outgrown
from ...recipes import SCHEDULER, Delete, When, lost, recipe

REQUEST = "vllm.v1.request.Request"

TRANSFORM = recipe(
    id="port-scheduler",
    summary="Run vLLM's own scheduling, in place of the plugin's stale copies",
    fault="TypeError: _update_requests_with_invalid_blocks() lacks 'num_scheduled_tokens'",
    why="The copies differ from vLLM's methods only in what they do to two counters that are gone.",
    change="The copies go.",
    not_needed=FITS,
    rules=[
        When(
            is_outgrown,
            When(
                lost(REQUEST, "num_cached_tokens"), Delete(SCHEDULER, {"schedule": "3b2bde44d731"})
            ),
            When(
                lost(REQUEST, "num_external_computed_tokens"),
                Delete(SCHEDULER, {"_update_requests_with_invalid_blocks": "d284b82ef3a5"}),
            ),
        ),
    ],
)

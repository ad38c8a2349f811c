"""Intel's runner feeds the model wrongly when a request comes back to the batch."""

from forge import Context, Example, Transform, syntax

from ..rules.runner import (
    BATCH,
    BATCH_FILE,
    REQUEST,
    RUNNER,
    RUNNER_FILE,
    SCHEDULER_FILE,
    resumes_as_new,
)

RECOMPUTED = """
    if $request.num_computed_tokens == 0:
        self.num_prompt_tokens[$_] = $_ + len($request.output_token_ids)
"""
COUNTED = """
    if $request.async_tokens_to_discard:
        $request.async_tokens_to_discard -= 1
"""


def rewrite(context: Context) -> None:
    context.each(_upload_known_tokens, _add_resumed_again, _recompute_as_prompt, _count_discarded)


def _upload_known_tokens(context: Context) -> None:
    file = context.file(RUNNER_FILE)
    decodes = file.function("HPUModelRunner._create_decode_input_data")
    call = file.one("self._prepare_input_ids($_)", decodes)
    count = syntax.parameters(decodes)[1]
    call.insert_before("$steps.upload_known_tokens(self, $count)", count=count)
    context.needs(RUNNER, "input_ids_cpu", "input_ids_hpu")
    context.needs(BATCH, "req_ids", "prev_req_id_to_index")


def _add_resumed_again(context: Context) -> None:
    """Resetting the prefix cache preempts and resumes a request in one step, with new blocks."""
    if resumes_as_new(context):
        return
    file = context.file(RUNNER_FILE)
    update = file.function("HPUModelRunner._update_states")
    scheduled = file.one("$output.num_scheduled_tokens.keys()", update)
    scheduled.replace("$_ - $output.scheduled_cached_reqs.resumed_req_ids")
    if name := file.assigned_to(scheduled.node):
        # Any other use would mean all scheduled requests.
        removed = file.one("$_ - $it", update, it=name)
        for use in file.find("$it", update, it=name):
            if use.statement not in (scheduled.statement, removed.statement):
                raise file.drift(use.statement, "scheduled ids that only tell who stays")
    context.needs("vllm.v1.core.sched.output.CachedRequestData", "resumed_req_ids")


def _recompute_as_prompt(context: Context) -> None:
    """With a hit in the prefix cache, a preempted request does not start from its first token."""
    file = context.file(BATCH_FILE)
    branch = file.one(RECOMPUTED, file.function("InputBatch.add_request"))
    code = "$request.num_computed_tokens + 1 < $request.num_tokens"
    file.replace(branch.node.test, code, request=branch["request"])
    context.needs(REQUEST, "num_tokens")


def _count_discarded(context: Context) -> None:
    """Such a reset drops the tokens in flight. vLLM counts them, where it once had a flag."""
    if context.has("vllm.v1.request.Request.async_tokens_to_discard"):
        for file in context.files("discard_latest_async_tokens"):
            for reset in file.find("if $request.discard_latest_async_tokens:\n    $_"):
                reset.replace(COUNTED)


TRANSFORM = Transform(
    id="plugin-inputs",
    summary="Feed the right tokens to a request that has waited or was preempted",
    fault="A request that sits out a step repeats a token; a preempted one gets several at once",
    why=(
        "Under async scheduling, the input buffer gets only the tokens of the step before. And the "
        "output that a preempted request computes again is prompt only if nothing was cached."
    ),
    change="The host's tokens fill the gaps, and all that is computed again counts as prompt.",
    retire="When the plugin passes `forge verify --serving` without it.",
    example=Example(
        path=RUNNER_FILE,
        before="""\
import torch


class HPUModelRunner:
    def _create_decode_input_data(self, num_decodes, work):
        self._prepare_input_ids(work)

    def _update_states(self, work):
        staying = work.num_scheduled_tokens.keys()
        self.remove(self.input_batch.req_ids - staying)
""",
        after="""\
import torch
from vllm._forge import steps as forge_steps


class HPUModelRunner:
    def _create_decode_input_data(self, num_decodes, work):
        forge_steps.upload_known_tokens(self, num_decodes)
        self._prepare_input_ids(work)

    def _update_states(self, work):
        staying = work.num_scheduled_tokens.keys() - work.scheduled_cached_reqs.resumed_req_ids
        self.remove(self.input_batch.req_ids - staying)
""",
    ),
    files=(RUNNER_FILE, BATCH_FILE, SCHEDULER_FILE),
    rewrite=rewrite,
)

"""The scheduler sends a preempted request as a new one, and never sends tokens for a known one."""

import ast

import libcst as cst

from forge import Context, Example, Transform

from ..rules import porting
from ..rules.runner import BATCH, RUNNER_FILE, resumes_as_new

MESSAGES = "vllm.v1.core.sched.output"


def rewrite(context: Context) -> None:
    if not resumes_as_new(context):
        context.not_needed("the scheduler says which requests are resumed, and sends their tokens")
        return
    context.each(_resume_with_output, _keep_tokens, _warm_up)
    # No known request is a resumed one any more, which is what the runner's default says.
    context.supplies(f"{MESSAGES}.CachedRequestData", "resumed_req_ids")


def _resume_with_output(context: Context) -> None:
    file = context.file(RUNNER_FILE)
    update = file.function("HPUModelRunner._update_states")
    state = file.one("CachedRequestState($*_)", update).node
    loop, output = file.enclosing(state, ast.For), porting.keyword(state, "output_token_ids")
    if not (loop and isinstance(output, ast.List) and not output.elts):
        raise file.drift(state, "new requests that start with no output")
    file.replace(output, "$kept_tokens.brought($new)", new=ast.unparse(loop.target))
    context.needs(f"{MESSAGES}.NewRequestData", "prompt_token_ids", "prefill_token_ids")


def _keep_tokens(context: Context) -> None:
    """Under async scheduling the runner asked the scheduler for what it had sampled itself."""
    file = context.file(RUNNER_FILE)
    update = file.function("HPUModelRunner._update_states")
    file.one("$_.all_token_ids[$id]", update).replace("$kept_tokens.of(self, $id)")
    step = file.function("HPUModelRunner.sample_tokens")
    output = file.one("AsyncHPUModelRunnerOutput($*_)", step)
    if not (tokens := porting.keyword(output.node, "sampled_token_ids")):
        raise file.drift(output.node, "an output that is given its sampled_token_ids")
    work = file.one("$it = self.scheduler_output", step)["it"]
    output.insert_before("$kept_tokens.keep(self, $work, $tokens)", work=work, tokens=tokens)
    context.needs(BATCH, "req_ids", "num_computed_tokens_cpu")


def _warm_up(context: Context) -> None:
    """The runner writes the scheduler's messages itself for a warm-up."""
    file = context.file(RUNNER_FILE)
    for call in porting.calls_with(file, f"{MESSAGES}.NewRequestData", "prompt_token_ids"):
        file.replace(call, _with_prefill)


def _with_prefill(call: cst.Call) -> cst.Call:
    named = {it.keyword.value: it.value for it in call.args if it.keyword}
    return porting.with_keyword(call, "prefill_token_ids", named["prompt_token_ids"])


TRANSFORM = Transform(
    id="port-requests",
    summary="Continue a preempted request that comes back as a new one",
    fault="After a preemption, a request goes on with garbage tokens, and there is no error.",
    why=(
        "The scheduler now sends it as new, with its output in `prefill_token_ids`. And it no "
        "longer sends the tokens of a request that has sat out a step."
    ),
    change="The runner takes that output over, and keeps the tokens that it samples.",
    retire="When Intel releases a plugin for this vLLM.",
    example=Example(
        path=RUNNER_FILE,
        before="""
            import torch


            class HPUModelRunner:
                def _update_states(self, work):
                    for new in work.scheduled_new_reqs:
                        CachedRequestState(output_token_ids=[])
        """,
        after="""
            import torch
            from vllm._forge import kept_tokens as forge_kept_tokens


            class HPUModelRunner:
                def _update_states(self, work):
                    for new in work.scheduled_new_reqs:
                        CachedRequestState(output_token_ids=forge_kept_tokens.brought(new))
        """,
    ),
    files=(RUNNER_FILE,),
    rewrite=rewrite,
)

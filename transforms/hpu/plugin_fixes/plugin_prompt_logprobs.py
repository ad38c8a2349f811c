"""Intel's runner keeps unfinished prompt logprobs in its batch, which a waiting request leaves."""

import ast

from forge import Context, Example, Transform

from ..rules.runner import REQUEST, RUNNER, RUNNER_FILE

COLLECT = """
    for ($i, $id) in enumerate($ids):
        if $id in self.input_batch.num_prompt_logprobs:
            $collected[$id] = $hidden_states[$i]
"""
SCORE = "$collected |= $prompt_logprobs.score(self, $scheduler_output, $ids, $hidden_states)"


def rewrite(context: Context) -> None:
    file = context.file(RUNNER_FILE)
    step = file.function("HPUModelRunner.sample_tokens")
    loop = file.one(COLLECT, step)
    result = file.one("self._get_prompt_logprobs_dict($it, $output)", step, it=loop["collected"])
    for use in file.find("$it", step, it=loop["collected"]):
        is_known = use.statement is result.statement or loop.node in file.ancestors(use.node)
        if isinstance(use.node.ctx, ast.Load) and not is_known:
            raise file.drift(use.node, "hidden states that are kept for prompt logprobs alone")
    loop.replace(SCORE, scheduler_output=result["output"])
    result.replace("$it")
    context.needs(RUNNER, "use_merged_prefill")
    context.needs(REQUEST, "num_computed_tokens", "lora_request")
    context.needs("vllm.sampling_params.SamplingParams", "prompt_logprobs")
    context.needs("vllm.v1.outputs.LogprobsTensors", "logprob_token_ids", "selected_token_ranks")


TRANSFORM = Transform(
    id="plugin-prompt-logprobs",
    summary="Give each prompt its own logprobs, once",
    fault="prompt_logprobs=-1 kills the engine; a prompt that waits for a step gets wrong ones",
    why=(
        "The runner takes -1 for a count, and drops what it has gathered when a request leaves the "
        "batch. After a preemption it reports them again, and of merged prompts it finds only one."
    ),
    change="They are gathered on the request, in pieces of one shape, right after each prefill.",
    retire="When the plugin passes `forge verify --serving` without it.",
    example=Example(
        path=RUNNER_FILE,
        before="""\
import torch


class HPUModelRunner:
    def sample_tokens(self, work, ids, hidden):
        kept = {}
        for row, id in enumerate(ids):
            if id in self.input_batch.num_prompt_logprobs:
                kept[id] = hidden[row]
        return self._get_prompt_logprobs_dict(kept, work)
""",
        after="""\
import torch
from vllm._forge.sampling import prompt_logprobs as forge_prompt_logprobs


class HPUModelRunner:
    def sample_tokens(self, work, ids, hidden):
        kept = {}
        kept |= forge_prompt_logprobs.score(self, work, ids, hidden)
        return kept
""",
    ),
    requires=("plugin-sampler",),
    files=(RUNNER_FILE,),
    rewrite=rewrite,
)

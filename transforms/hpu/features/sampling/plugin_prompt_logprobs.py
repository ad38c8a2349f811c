"""Intel's runner keeps unfinished prompt logprobs in its batch, which a waiting request leaves."""

from ...recipes import RUNNER, Delete, Extend, Needs, Patch, Unless, recipe
from .stock_sampler import DROP_SAMPLER, has_unified_attention, lost_sampler

TRANSFORM = recipe(
    id="plugin-prompt-logprobs",
    summary="Give each prompt its own logprobs, once",
    fault="prompt_logprobs=-1 kills the engine; a prompt that waits for a step gets wrong ones",
    why=(
        "The runner takes -1 for a count, and drops what it has gathered when a request leaves the "
        "batch. After a preemption it reports them again, and of merged prompts it finds only one."
    ),
    change="They are gathered on the request, in pieces of one shape, right after each prefill.",
    retire="When the plugin passes `forge verify --serving` without it.",
    requires=("plugin-sampler",),
    rules=[
        Extend(RUNNER, "sampling.prompt_logprobs.PromptLogprobs"),
        Needs("vllm.v1.outputs.LogprobsTensors", "logprob_token_ids", "selected_token_ranks"),
        Patch(
            RUNNER / "sample_tokens",
            """
            - $scores = self._get_prompt_logprobs_dict($kept, $step)

            - $kept = {}
            + $scores = {}

            - for ($i, $id) in enumerate($ids):
            -     if $id in self.input_batch.num_prompt_logprobs:
            -         $kept[$id] = $hidden_states[$i]
            + $scores |= self._score_prompts($step, $ids, $hidden_states)
            """,
        ),
        Delete(
            RUNNER,
            {
                "_get_prompt_logprobs_dict": "47ad6b4a31cf 06cdae0c5d91",
                "_gather_prompt_logprobs_hpu": "7e5d57251c3a",
            },
        ),
        # They were the last users of vLLM's sampler.
        Unless(lost_sampler, Unless(has_unified_attention, DROP_SAMPLER)),
    ],
)

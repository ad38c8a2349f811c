"""The plugin pools every request as if it were new, and as if all of its prompt were scheduled."""

import ast

from forge import Context, Example, Transform, syntax

from ..rules.runner import REQUEST, RUNNER, RUNNER_FILE

KNOWN_INPUTS = {"d86f1fe04c97"}
KNOWN_STEPS = {"4be00c31cd0c", "7ccb27dfe65b"}
READ_BY_HELPERS = {
    RUNNER: (
        "requests input_batch model vllm_config scheduler_config device dtype block_size "
        "max_model_len is_causal prefill_use_fusedsdpa use_contiguous_pa _get_prompt_bucketing_fn"
    ),
    "vllm_gaudi.v1.worker.hpu_model_runner": "trim_attn_metadata",
    REQUEST: ("prompt_token_ids num_computed_tokens block_ids pooling_params pooling_states"),
    "vllm_gaudi.v1.attention.backends.hpu_attn.HPUAttentionMetadataV1": (
        "make_prefill_metadata window_attn_bias"
    ),
    "vllm.model_executor.models.bert": "TOKEN_TYPE_SHIFT",
    "vllm.pooling_params.PoolingParams": "extra_kwargs requires_token_ids",
    "vllm.v1.pool.metadata.PoolingStates": "clean(self)",
    "vllm.v1.pool.metadata.PoolingMetadata": (
        "build_pooling_cursor(self,num_scheduled_tokens_np,seq_lens_cpu,device,...)"
    ),
}


def rewrite(context: Context) -> None:
    file = context.file(RUNNER_FILE)
    inputs = file.function("HPUModelRunner._prepare_inputs_for_pooling")
    call = file.one(
        "self._prepare_inputs_for_pooling($output)", file.function("HPUModelRunner.execute_model")
    )
    branch = file.parent(call.statement)
    if not isinstance(branch, ast.If) or syntax.word_of(branch.test) != "is_pooling_model":
        raise file.drift(call.node, "a branch for pooling models")
    file.recognise(inputs, KNOWN_INPUTS, "the known inputs for pooling")
    file.recognise(branch, KNOWN_STEPS, "the known step for pooling")
    step = "if $test:\n    return $pooling.step(self, $output)"
    file.replace(branch, step, test=branch.test, output=call["output"])
    file.remove(inputs)
    file.remove_unused_imports()
    context.account_for("_prepare_inputs_for_pooling")

    if not _gathers_past_blocks(context):
        load = file.function("HPUModelRunner.load_model")
        loaded = file.one("self.set_causal_option(self.model)", load)
        loaded.insert_before("$pooling.expect_whole_prompts(self)")
        reason = "with contiguous paged attention this plugin reads the wrong blocks for a chunk"
        file.leave(loaded.node, reason, feature="chunked pooling without prefix caching")
    for owner, members in READ_BY_HELPERS.items():
        context.needs(owner, *members.split())


def _gathers_past_blocks(context: Context) -> bool:
    return context.has("vllm_gaudi.attention.backends.hpu_attn._set_fetch_by_id")


TRANSFORM = Transform(
    id="plugin-pooling",
    summary="Embed and score with chunked prompts, cached prefixes and sliding windows",
    fault=(
        "With a decoder as an embedder, a long text or a second text with the same beginning ends "
        "the engine. Layers with a sliding window give wrong embeddings."
    ),
    why=(
        "The plugin looks for each request among the new ones, takes its whole prompt with the "
        "positions of the scheduled tokens, and never reads the KV cache."
    ),
    change=(
        "A helper runs the scheduled tokens of each request over its cached blocks, and gives the "
        "output once the prompt is complete."
    ),
    retire="When the plugin pools over its KV cache.",
    example=Example(
        path=RUNNER_FILE,
        before="""
            import torch


            class HPUModelRunner:
                def _prepare_inputs_for_pooling(self, plan):
                    return [request.prompt_token_ids for request in plan.scheduled_new_reqs]

                def execute_model(self, plan):
                    if self.is_pooling_model:
                        prompts = self._prepare_inputs_for_pooling(plan)
                        return [self.model(prompt) for prompt in prompts]

                def load_model(self):
                    self.set_causal_option(self.model)
        """,
        after="""
            import torch
            from vllm._forge import pooling as forge_pooling


            class HPUModelRunner:

                def execute_model(self, plan):
                    if self.is_pooling_model:
                        return forge_pooling.step(self, plan)

                def load_model(self):
                    forge_pooling.expect_whole_prompts(self)
                    self.set_causal_option(self.model)
        """,
    ),
    files=(RUNNER_FILE,),
    rewrite=rewrite,
)

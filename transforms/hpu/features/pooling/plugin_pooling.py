"""The plugin pools every request as if it were new, and as if all of its prompt were scheduled."""

from forge import Context

from ...recipes import RUNNER, Delete, Extend, Needs, Patch, Pin, Unless, has, recipe

BRANCH = "if self.is_pooling_model:\n    $*_"


def _leave_chunks(context: Context) -> None:
    file, load = (RUNNER / "load_model").open(context)
    assert load
    reason = "with contiguous paged attention this plugin reads the wrong blocks for a chunk"
    file.leave(load, reason, feature="chunked pooling without prefix caching")


TRANSFORM = recipe(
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
        "The runner passes the scheduled tokens of each request over its cached blocks, and gives "
        "the output once the prompt is complete."
    ),
    retire="When the plugin pools over its KV cache.",
    rules=[
        Extend(RUNNER, "pooling.runner.Pooling"),
        Pin(RUNNER / "execute_model", "4be00c31cd0c 7ccb27dfe65b", statement=BRANCH),
        Patch(
            RUNNER / "execute_model",
            """
            - if self.is_pooling_model:
            -     $_ = self._prepare_inputs_for_pooling($step)
            -     $*_
            + if self.is_pooling_model:
            +     return self._pooling_step($step)
            """,
        ),
        Delete(
            RUNNER,
            {
                "_prepare_inputs_for_pooling": "d86f1fe04c97",
                "set_attn_bias": "83b324992fb7 21686e71b39e",
            },
        ),
        Unless(
            has("vllm_gaudi.attention.backends.hpu_attn._set_fetch_by_id"),
            Extend(RUNNER, "pooling.runner.WholePrompts"),
            _leave_chunks,
        ),
        Needs(
            "vllm_gaudi.v1.attention.backends.hpu_attn.HPUAttentionMetadataV1",
            "make_prefill_metadata",
            "window_attn_bias",
        ),
        Needs(
            "vllm.v1.pool.metadata.PoolingMetadata",
            "build_pooling_cursor(self,num_scheduled_tokens_np,seq_lens_cpu,device,...)",
        ),
    ],
)

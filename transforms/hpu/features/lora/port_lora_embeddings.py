"""What vLLM keeps for each token, to find its rows in the adapters' embeddings, has changed."""

import ast

from forge import Context

from ...recipes import Needs, Patch, Place, When, Wherever, recipe

PUNICA = "vllm/lora/punica_wrapper/punica_base.py"
LAYERS, ORIGINAL = "vllm/lora/layers/*", "VocabParallelEmbeddingWithLoRA"
EMBEDDING = "vllm.model_executor.layers.vocab_parallel_embedding.VocabParallelEmbedding"
LAYER = Place("vllm_gaudi/ops/hpu_lora.py", f"HPU{ORIGINAL}")


def _has_one_row(context: Context) -> bool:
    vllm = context.main.workspace
    if PUNICA not in vllm.sources:
        return False
    made = vllm.parse(PUNICA).find("self._embeddings_indices = torch.empty($*_)")
    return any(isinstance(it := one.node.value, ast.Call) and len(it.args) == 1 for one in made)


def _keeps_slots(context: Context) -> bool:
    """vLLM's own layer then makes the offsets. A change to that layer needs a verdict."""
    vllm = context.main.workspace
    files = map(vllm.parse, vllm.mentioning(vllm.paths(LAYERS), [f"class {ORIGINAL}("]))
    return any(
        it.find("$_ * $_.org_vocab_size", it.function(f"{ORIGINAL}.forward")) for it in files
    )


TRANSFORM = recipe(
    id="port-lora-embeddings",
    summary="Apply an adapter to the embeddings by vLLM's present offsets",
    fault=(
        "With --enable-lora: IndexError: slice() cannot be applied to a 0-dim tensor. From 0.36.0 "
        "on, each adapter but the first gives wrong tokens, and there is no error."
    ),
    why=(
        "vLLM has dropped the row of offsets that the plugin skips. Later it keeps the adapter's "
        "slot in place of the offset of its rows."
    ),
    change="The plugin reads the row that is left, and multiplies a slot by the vocabulary's size.",
    not_needed="the plugin reads the offsets as vLLM keeps them",
    rules=[
        When(
            _has_one_row,
            Wherever(
                LAYER.module,
                """
                - $wrapper._embeddings_indices[1]
                + $wrapper._embeddings_indices
                """,
            ),
        ),
        When(
            _keeps_slots,
            Patch(
                LAYER / "forward",
                """
                - $functional.embedding($ids + $slots, self.lora_a_stacked_2d)
                + $functional.embedding(
                +     $ids + $slots * self.base_layer.org_vocab_size,
                +     self.lora_a_stacked_2d,
                + )
                """,
            ),
            Needs(EMBEDDING, "org_vocab_size"),
        ),
    ],
)

"""The offsets into the adapters' embeddings were the second of two rows, and are now the only."""

import ast

from forge import Context

from ...recipes import Place, When, Wherever, recipe

PUNICA = "vllm/lora/punica_wrapper/punica_base.py"


def _has_one_row(context: Context) -> bool:
    vllm = context.main.workspace
    if PUNICA not in vllm.sources:
        return False
    made = vllm.parse(PUNICA).find("self._embeddings_indices = torch.empty($*_)")
    return any(isinstance(it := one.node.value, ast.Call) and len(it.args) == 1 for one in made)


TRANSFORM = recipe(
    id="port-lora-embeddings",
    summary="Apply an adapter to the embeddings by vLLM's present offsets",
    fault="With --enable-lora: IndexError: slice() cannot be applied to a 0-dim tensor",
    why="vLLM has dropped the row of offsets that the plugin skips.",
    change="The plugin reads the row that is left.",
    not_needed="the plugin reads the offsets as vLLM keeps them",
    rules=[
        When(
            _has_one_row,
            Wherever(
                Place("vllm_gaudi/ops/hpu_lora.py"),
                """
                - $wrapper._embeddings_indices[1]
                + $wrapper._embeddings_indices
                """,
            ),
        ),
    ],
)

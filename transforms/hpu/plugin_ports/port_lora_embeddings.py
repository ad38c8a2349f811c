"""The offsets into the adapters' embeddings were the second of two rows, and are now the only."""

import ast

from forge import Context, Example, Transform

LORA_FILE = "vllm_gaudi/ops/hpu_lora.py"
PUNICA = "vllm/lora/punica_wrapper/punica_base.py"


def rewrite(context: Context) -> None:
    context.not_needed("the plugin reads the offsets as vLLM keeps them")
    if _has_one_row(context):
        for row in context.file(LORA_FILE).find("$wrapper._embeddings_indices[1]"):
            row.replace("$wrapper._embeddings_indices")


def _has_one_row(context: Context) -> bool:
    vllm = context.main.workspace
    if PUNICA not in vllm.sources:
        return False
    made = vllm.parse(PUNICA).find("self._embeddings_indices = torch.empty($*_)")
    return any(isinstance(it := one.node.value, ast.Call) and len(it.args) == 1 for one in made)


TRANSFORM = Transform(
    id="port-lora-embeddings",
    summary="Apply an adapter to the embeddings by vLLM's present offsets",
    fault="With --enable-lora: IndexError: slice() cannot be applied to a 0-dim tensor",
    why="vLLM has dropped the row of offsets that the plugin skips.",
    change="The plugin reads the row that is left.",
    retire="When Intel releases a plugin for this vLLM.",
    example=Example(
        path=LORA_FILE,
        before="offsets = wrapper._embeddings_indices[1][:count]\n",
        after="offsets = wrapper._embeddings_indices[:count]\n",
    ),
    files=(LORA_FILE,),
    rewrite=rewrite,
)

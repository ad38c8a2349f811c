"""Names that the plugin imports, and that vLLM has moved or renamed. See `moves.toml`."""

from forge import Context, Example, Transform

from ..recipes import EXPERTS
from .moves import moves, redirect


def rewrite(context: Context) -> None:
    redirect(context, moves(context))
    context.not_needed("the plugin imports nothing that this vLLM has moved")


TRANSFORM = Transform(
    id="port-moves",
    summary="Import what vLLM has moved from its new place",
    fault="ImportError: cannot import name 'FusedMoE'",
    why="The plugin was made for an earlier vLLM.",
    change="Each import takes the new name, and keeps the old one in its own file.",
    retire="When Intel releases a plugin for this vLLM.",
    example=Example(
        path=EXPERTS.path,
        before="from vllm.model_executor.layers.fused_moe import FusedMoE\n",
        after="from vllm.model_executor.layers.fused_moe import FusedMoEFactory as FusedMoE\n",
    ),
    files=("vllm_gaudi/*",),
    rewrite=rewrite,
)

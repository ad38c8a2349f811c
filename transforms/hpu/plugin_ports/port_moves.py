"""Names that the plugin imports, and that vLLM has moved or renamed. The table is in `rules`."""

from forge import Context, Example, Transform

from ..rules import porting


def rewrite(context: Context) -> None:
    porting.redirect(context, porting.moves(context))
    context.not_needed("the plugin imports nothing that this vLLM has moved")


TRANSFORM = Transform(
    id="port-moves",
    summary="Import what vLLM has moved from its new place",
    fault="ImportError: cannot import name 'FusedMoE'",
    why="The plugin was made for an earlier vLLM.",
    change="Each import takes the new name, and keeps the old one in its own file.",
    retire="When Intel releases a plugin for this vLLM.",
    example=Example(
        path=porting.EXPERTS_FILE,
        before="from vllm.model_executor.layers.fused_moe import FusedMoE\n",
        after="from vllm.model_executor.layers.fused_moe import FusedMoEFactory as FusedMoE\n",
    ),
    files=("vllm_gaudi/*",),
    rewrite=rewrite,
)

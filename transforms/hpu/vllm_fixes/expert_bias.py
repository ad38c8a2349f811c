"""vLLM's layer of experts drops each weight that belongs to no expert."""

from forge import Context, Example, Transform

LAYER = "vllm/model_executor/layers/fused_moe/runner/moe_runner.py"
LOADER = "vllm.model_executor.layers.fused_moe.runner.moe_runner.MoERunner.load_weights"


def rewrite(context: Context) -> None:
    if not context.has(LOADER):
        context.not_needed("each model loads its experts itself")
        return
    file = context.file(LAYER)
    file.decorate(file.function("MoERunner.load_weights"), "$expert_bias.loaded_too")


TRANSFORM = Transform(
    id="expert-bias",
    summary="Load a router's bias that a checkpoint keeps among the experts",
    fault="Laguna answers wrongly, or `Following weights were not initialized`, on any device.",
    why="The layer loads only what matches an expert, and this bias stays at zero.",
    change="The layer loads it too.",
    retire="When the oldest supported vLLM does.",
    example=Example(
        path=LAYER,
        before="""
            class MoERunner:
                def load_weights(self, weights):
                    return self.routed_experts.load_weights(weights)
        """,
        after="""
            from vllm._forge import expert_bias as forge_expert_bias
            class MoERunner:
                @forge_expert_bias.loaded_too
                def load_weights(self, weights):
                    return self.routed_experts.load_weights(weights)
        """,
    ),
    files=(LAYER,),
    rewrite=rewrite,
)

"""The plugin replaces the experts' forward pass and their routers' factory with stale copies."""

from forge import Context, Editor, Example, Transform

from ..rules import porting

RUNNER = "vllm.model_executor.layers.fused_moe.runner.moe_runner.MoERunner"
COPIES = {
    "patched_fused_moe_forward": {"4036c18fa1a0", "f013bc61d5ec"},
    "_patched_default_moe_runner_forward": {"4a3dfce98270"},
    "create_fused_moe_router": {"0010d545c96f"},
}
READ_BY_HELPERS = (
    "moe_config _select_forward(self) _encode_layer_name(self) "
    "_forward_impl(self,hidden_states,router_logits,shared_experts_input,input_ids)"
)


def rewrite(context: Context) -> None:
    if not porting.is_outgrown(context):
        context.not_needed(porting.FITS)
        return
    file = context.file(porting.EXPERTS_FILE)
    for name, known in COPIES.items():
        file.recognise(file.function(name), known, f"a known {name}")
        file.remove(file.function(name), with_comments=True)
    _uninstall(file)
    file.remove_unused_imports()
    context.needs(RUNNER, *READ_BY_HELPERS.split())


def _uninstall(file: Editor) -> None:
    for patch in file.find("$runner.forward = _patched_default_moe_runner_forward"):
        patch.replace("if _MOE_COMPILE:\n    $experts.call_directly($runner)")
    for kept in file.find("_orig_default_moe_runner_forward = $_"):
        kept.remove(with_comments=True)
    for patch in file.find("$_.create_fused_moe_router = create_fused_moe_router"):
        patch.remove()


TRANSFORM = Transform(
    id="port-experts",
    summary="Run vLLM's own forward pass and routers for experts",
    fault="A model with experts ends in a TypeError or an AttributeError at its first step.",
    why="The plugin's copies call private methods of vLLM, which change with most releases.",
    change=(
        "The copies go. What they were for stays: on one replica, the experts are called directly, "
        "with no look-up that would break a compiled graph."
    ),
    retire="When Intel releases a plugin for this vLLM.",
    example=Example(
        path=porting.EXPERTS_FILE,
        before="""
            from vllm.model_executor.layers.fused_moe import FusedMoE, MoERunner
            def patched_fused_moe_forward(self): ...
            def _patched_default_moe_runner_forward(self): ...
            def create_fused_moe_router(): ...
            MoERunner.forward = _patched_default_moe_runner_forward
        """,
        after="""
            from vllm.model_executor.layers.fused_moe import FusedMoE, MoERunner
            from vllm._forge import experts as forge_experts
            if _MOE_COMPILE:
                forge_experts.call_directly(MoERunner)
        """,
    ),
    files=(porting.EXPERTS_FILE,),
    rewrite=rewrite,
)

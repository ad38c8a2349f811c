"""The plugin's RMSNorm bypasses vLLM's dispatch, and its worker installs no priorities."""

from forge import Context, Example, Transform, syntax

from ...recipes import WORKER
from ...rules.norms import try_oink_first

LAYERS = "vllm_gaudi/ops/hpu_layernorm.py"
FORWARDS = {"01001034fab6", "11dff76dc06a"}


def rewrite(context: Context) -> None:
    context.each(_ask_dispatch, _install_priorities)


def _ask_dispatch(context: Context) -> None:
    try_oink_first(context, LAYERS, "HPURMSNorm.forward_oot", "dispatched", FORWARDS)
    if context.has("vllm.ir.ops"):
        context.needs("vllm.ir.op", "IrOp.get_priority", "IrOp.dispatch")
        context.needs("vllm.ir.op.IrOpImpl", "provider", "impl_fn")
        context.needs("vllm.ir.ops", "rms_norm(x, weight, epsilon, variance_size, ...)")


def _install_priorities(context: Context) -> None:
    file = context.file(WORKER.path)
    constructor = file.function("HPUWorker.__init__")
    if "vllm_config" not in syntax.parameters(constructor):
        raise file.drift(constructor, "a parameter vllm_config")
    file.insert_first(constructor, "$oink.install_priorities(vllm_config)")
    if context.has("vllm.ir.ops"):
        context.needs("vllm.config.kernel.KernelConfig", "ir_op_priority")
        # Until vLLM's worker installed them, each forward pass did.
        if b"ir_op_priority" not in context.main.workspace.sources.get(
            "vllm/forward_context.py", b""
        ):
            context.needs("vllm.config.kernel.IrOpPriorityConfig", "set_default")


TRANSFORM = Transform(
    id="plugin-oink",
    summary="Let the plugin's RMSNorm reach the oink dispatch, after opting in",
    fault="No error: under the plugin, `VLLM_USE_OINK_OPS=1` has no effect.",
    why="`HPURMSNorm` calls Habana's kernel directly, and `HPUWorker` installs no priorities.",
    change=(
        "After opting in, the worker installs them and the layer asks the dispatch first. "
        "Ineligible inputs, and everything without opting in, take the plugin's path as before."
    ),
    retire="When the plugin's RMSNorm goes through `vllm.ir`.",
    example=Example(
        path=LAYERS,
        before="""
            import torch


            class HPURMSNorm:
                def forward_oot(self, x, residual):
                    return self.fused(x, residual)
        """,
        after="""
            import torch
            from vllm._forge import oink as forge_oink


            class HPURMSNorm:
                def forward_oot(self, x, residual):
                    if (normalised := forge_oink.dispatched(self, x, residual)) is not None:
                        return normalised
                    return self.fused(x, residual)
        """,
    ),
    files=(LAYERS, WORKER.path),
    triggers=("HPURMSNorm", "HPUWorker"),
    requires=("oink-dispatch",),
    rewrite=rewrite,
)

"""vLLM's dispatch of RMSNorm to the `oink::` operators can never fire on Gaudi."""

import ast

from forge import Context, Editor, Example, Transform, syntax

KERNELS = "vllm/kernels/oink_ops.py"
LAYERS = "vllm/model_executor/layers/layernorm.py"
PLATFORM = "vllm/platforms/interface.py"
OLD_WRAPPERS = "vllm/_oink_ops.py"
OPERATORS = ("torch.ops.oink.rmsnorm", "torch.ops.oink.fused_add_rms_norm")
FAULTY_VIEW_TEST = "abde690814c7"


def rewrite(context: Context) -> None:
    # 0.20 has both ways: the layer's own gate, and the dispatch that replaces it.
    has_gate = context.exists(OLD_WRAPPERS)
    if has_gate:
        context.each(_bypass_gate, lambda context: _mend_view_test(context.file(LAYERS)))
    if context.exists("vllm/ir/*") or not has_gate:
        context.each(_support, _prefer, lambda context: _mend_view_test(context.file(KERNELS)))


def _bypass_gate(context: Context) -> None:
    """The gate is in `forward_cuda`; an out-of-tree platform runs `forward_native`."""
    try_oink_first(context.file(LAYERS), "RMSNorm.forward_native", "direct")


def try_oink_first(file: Editor, method: str, helper: str) -> None:
    """Make a layer's forward method return what the runtime helper gives, unless that is None."""
    forward = file.function(method)
    if file.uses_runtime(forward, "oink"):
        return
    if len(syntax.parameters(forward)) != 3:
        raise file.drift(forward, "a method of an input and a residual")
    call = f"{file.runtime('oink')}.{helper}({', '.join(syntax.parameters(forward))})"
    file.insert_first(forward, f"if (normalised := {call}) is not None:\n    return normalised")


def _support(context: Context) -> None:
    file = context.file(KERNELS)
    registrations = [
        call
        for call in file.near(ast.Call, "register_impl")
        if getattr(call.func, "attr", None) == "register_impl"
    ]
    if not registrations:
        raise file.drift(file.tree.body[0], "implementations made by register_impl", "none")
    for call in registrations:
        function = file.parent(call)
        supported = next((k.value for k in call.keywords if k.arg == "supported"), None)
        if supported is None or not isinstance(function, ast.FunctionDef):
            raise file.drift(call, "a decorator with `supported=`")
        if file.uses_runtime(supported, "device"):
            continue
        uses = [use for use in file.uses(*OPERATORS) if function in file.ancestors(use)]
        if not uses:
            raise file.drift(function, f"a call of {' or '.join(OPERATORS)}", "none")
        file.replace(supported, f"{file.runtime('device')}.is_hpu() or {file.code(supported)}")
        for use in uses:
            name = str(file.resolve(use)).rpartition(".")[2]
            file.replace(use, f"{file.runtime('oink')}.{name}")


def _prefer(context: Context) -> None:
    file = context.file(PLATFORM)
    method = file.function("Platform.get_default_ir_op_priority")
    if file.uses_runtime(method, "oink"):
        return
    results = [statement.value for statement in syntax.find(method, ast.Return) if statement.value]
    if not results:
        raise file.drift(method, "a method that returns the default priorities")
    for result in results:
        file.replace(result, f"{file.runtime('oink')}.preferred_if_requested({file.code(result)})")


def _mend_view_test(file: Editor) -> None:
    function = file.function("_can_view_as_2d")
    if file.uses_runtime(function, "oink"):
        return
    if (found := syntax.fingerprint(function)) != FAULTY_VIEW_TEST:
        expected = "the version of _can_view_as_2d that is known to be wrong"
        raise file.drift(function, expected, f"one with the fingerprint {found}")
    *tests, result = syntax.body(function)
    file.remove(*tests, with_comments=True)
    file.replace(
        result, f"return {file.runtime('oink')}.can_view_as_2d({syntax.parameters(function)[0]})"
    )


TRANSFORM = Transform(
    id="oink-dispatch",
    summary="Let RMSNorm reach the oink operators on Gaudi, after opting in",
    fault="No error: `VLLM_USE_OINK_OPS=1` and an `oink` priority have no effect.",
    why=(
        "The dispatch is gated on a CUDA capability, decided once at import before other plugins "
        "have registered, and only the CUDA platform reads the variable."
    ),
    change=(
        "After opting in, eligible inputs reach the registered `oink::` operators, or Habana's "
        "`FusedRMSNorm` where there are none. The test for a 2-D view, wrong both ways, is "
        "corrected. No speed-up is claimed."
    ),
    retire="When vLLM decides oink support at dispatch time, on any platform.",
    example=Example(
        path=KERNELS,
        before="""
            import torch


            @norm.register_impl("oink", supported=BLACKWELL)
            def normalise(x, scale, eps):
                return torch.ops.oink.rmsnorm(x, scale, eps)
        """,
        after="""
            import torch
            from vllm._forge import device as forge_device
            from vllm._forge import oink as forge_oink


            @norm.register_impl("oink", supported=forge_device.is_hpu() or BLACKWELL)
            def normalise(x, scale, eps):
                return forge_oink.rmsnorm(x, scale, eps)
        """,
    ),
    files=(KERNELS, LAYERS, PLATFORM, OLD_WRAPPERS),
    triggers=("oink",),
    rewrite=rewrite,
)

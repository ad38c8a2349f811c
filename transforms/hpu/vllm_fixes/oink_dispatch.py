"""vLLM's dispatch of RMSNorm to the `oink::` operators can never fire on Gaudi."""

import ast

from forge import Context, Editor, Example, Transform, syntax

from ..rules.norms import try_oink_first

KERNELS = "vllm/kernels/oink_ops.py"
KERNELS_PACKAGE = "vllm/kernels/__init__.py"
LAYERS = "vllm/model_executor/layers/layernorm.py"
PLATFORM = "vllm/platforms/interface.py"
OLD_WRAPPERS = "vllm/_oink_ops.py"
# For each of vLLM's operators: oink's, and how many tensors come before the weight.
OPERATORS = {"rms_norm": ("rmsnorm", 1), "fused_add_rms_norm": ("fused_add_rms_norm", 2)}
CUDA_GATES = ("OINK_AVAILABLE", "has_oink_op", "current_platform", "is_cuda", "cuda")
NATIVE_FORWARDS = {"9a794b739b79", "f7cd104ea3dc"}
FAULTY_VIEW_TEST = "ef3fd06e3cec"


def rewrite(context: Context) -> None:
    context.needs("vllm.envs", "VLLM_USE_OINK_OPS")
    # 0.20 has both ways: the layer's own gate, and the dispatch that replaces it.
    has_gate = context.exists(OLD_WRAPPERS)
    if has_gate:
        context.each(_bypass_gate, lambda context: _mend_view_test(context.file(LAYERS)))
    if context.exists("vllm/ir/*") or not has_gate:
        context.each(
            _support,
            _expect_imported,
            _prefer,
            lambda context: _mend_view_test(context.file(KERNELS)),
        )


def _bypass_gate(context: Context) -> None:
    """The gate is in `forward_cuda`; an out-of-tree platform runs `forward_native`."""
    try_oink_first(context, LAYERS, "RMSNorm.forward_native", "direct", NATIVE_FORWARDS)


def _support(context: Context) -> None:
    file = context.file(KERNELS)
    registrations = file.find("$_.$operator.register_impl($*_)")
    if "rms_norm" not in (registration["operator"] for registration in registrations):
        raise file.drift(file.tree.body[0], "rms_norm made by register_impl", "none")
    for registration in registrations:
        function = registration.statement
        if function not in file.tree.body or not isinstance(function, ast.FunctionDef):
            raise file.drift(registration.node, "a decorator of a function of the module")
        if registration["operator"] not in OPERATORS:
            file.accept(registration.node, function)
            continue
        test = file.one("$_('oink', $*_, supported=$test)", registration.node)["test"]
        file.replace(test, "$device.is_hpu() or $_")
        _call_helper(file, function, *OPERATORS[registration["operator"]])
    file.accept(*(match.node for match in file.find("OINK_AVAILABLE = $_")))
    file.accept(*(f for f in file.near(ast.FunctionDef, "has_oink_op") if f.name == "has_oink_op"))
    context.account_for(*CUDA_GATES, unless=lambda path: path != KERNELS)


def _expect_imported(context: Context) -> None:
    for package in context.files("oink", unless=lambda path: path != KERNELS_PACKAGE):
        for alias in package.near(ast.alias, "oink"):
            if "oink" in alias.name and package.enclosing(alias, ast.If):
                raise package.drift(package.statement(alias), "oink_ops imported everywhere")  # type: ignore[arg-type]


def _call_helper(file: Editor, function: ast.FunctionDef, operator: str, tensors: int) -> None:
    """The helper stands in for an operator of this schema, so the arguments must not move."""
    name = f"torch.ops.oink.{operator}"
    calls = [c for c in file.calls(name, f"{name}.default") if function in file.ancestors(c)]
    wanted = syntax.parameters(function)[: tensors + 2]
    if len(calls) != 1:
        raise file.drift(function, f"a call of {name}", f"{len(calls)}")
    (call,) = calls
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    given = [{*map(syntax.word_of, ast.walk(file.value(argument)))} for argument in arguments]
    is_in_order = len(given) == len(wanted) and all(map(set.__contains__, given, wanted))
    is_in_place = isinstance(file.parent(call), ast.Expr)
    if not is_in_order or is_in_place != (tensors == 2):
        raise file.drift(call, f"{name} called as before, with {', '.join(wanted)}")
    file.replace(call, "$oink.$operator($*arguments)", operator=operator, arguments=arguments)


def _prefer(context: Context) -> None:
    file = context.file(PLATFORM)
    method = file.function("Platform.get_default_ir_op_priority")
    context.needs("vllm.config.kernel.IrOpPriorityConfig", "rms_norm")
    results = file.find("return $priorities", method)
    if not results:
        raise file.drift(method, "a method that returns the default priorities")
    for result in results:
        file.replace(result["priorities"], "$oink.preferred_if_requested($_)")


def _mend_view_test(file: Editor) -> None:
    function = file.function("_can_view_as_2d")
    expected = "the version of _can_view_as_2d that is known to be wrong"
    file.recognise(function, [FAULTY_VIEW_TEST], expected)
    *tests, result = syntax.body(function)
    file.remove(*tests, with_comments=True)
    file.replace(result, "return $oink.can_view_as_2d($x)", x=syntax.parameters(function)[0])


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


            @ops.rms_norm.register_impl("oink", supported=BLACKWELL)
            def normalise(x, scale, eps):
                return torch.ops.oink.rmsnorm(x, scale, eps)
        """,
        after="""
            import torch
            from vllm._forge import device as forge_device
            from vllm._forge import oink as forge_oink


            @ops.rms_norm.register_impl("oink", supported=forge_device.is_hpu() or BLACKWELL)
            def normalise(x, scale, eps):
                return forge_oink.rmsnorm(x, scale, eps)
        """,
    ),
    files=(KERNELS, KERNELS_PACKAGE, LAYERS, PLATFORM, OLD_WRAPPERS),
    triggers=("oink",),
    rewrite=rewrite,
)

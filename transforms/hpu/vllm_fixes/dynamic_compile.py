"""vLLM compiles small functions for symbolic shapes, which Gaudi's compiler does not take."""

import ast
import re

from forge import Context, Editor, Example, Transform, syntax

from ..rules.files import is_vendor_code
from . import batched_count

# Quantization has options of the same name. These spare the parsing of its files.
OPTION = re.compile(rb'dynamic(?<!\wdynamic)(=|": )(?!False|None)')
MODELS, BACKEND = "vllm/model_executor/models/", "simple_compile_backend"
COMPILING = re.compile(r"compile|dynamo")


def rewrite(context: Context) -> None:
    for file in context.files(unless=is_vendor_code):
        if OPTION.search(file.text) and COMPILING.search(file.text.decode()):
            followed = {_reroute(context, file, use) for use in file.uses("torch.compile")}
            for holder in file.near(ast.Call, "dynamic=") + file.near(ast.Dict, '"dynamic"'):
                option = _option(file, holder)
                if _is_on(option) and option not in followed and _may_compile(file, holder):
                    context.report(file.drift(holder, "`dynamic` as an option of torch.compile"))
        if file.path.startswith(MODELS) and BACKEND.encode() in file.text:
            _reroute_layers(file)


def _reroute_layers(file: Editor) -> None:
    """With no option, shapes turn symbolic at the second, and a model meets one for each bucket."""
    for call in file.calls("torch.compile"):
        if BACKEND in file.code(call) and not _option(file, call):
            file.replace(call.func, "$compiling.unless_hpu")


def _reroute(context: Context, file: Editor, use: ast.expr) -> ast.expr | None:
    """Send a dynamic `torch.compile` to the helper. Gives the value of `dynamic`, if any."""
    call = file.parent(use)
    if not isinstance(call, ast.Call):
        return None
    if call.func is not use and file.resolve(call.func) != "functools.partial":
        return None
    option = _option(file, call)
    function = file.parent(call)
    is_count = isinstance(function, ast.FunctionDef) and function.name == batched_count.NAME
    if option and _is_on(option) and not is_count:  # which loses its decorator altogether
        if not isinstance(file.value(option), ast.Constant):
            context.report(file.drift(option, "a constant for torch.compile's `dynamic`"))
        file.replace(use, "$compiling.unless_hpu")
        file.remove_unused_imports()
    return option


def _option(file: Editor, holder: ast.expr) -> ast.expr | None:
    """What a call or a dictionary gives as `dynamic`, also through `**`."""
    items: list[tuple[object, ast.expr]]
    match holder:
        case ast.Call(keywords=keywords):
            items = [(keyword.arg, keyword.value) for keyword in keywords]
        case ast.Dict(keys, values):
            items = [(key and syntax.word_of(key), v) for key, v in zip(keys, values, strict=True)]
        case _:
            return None
    found = (
        v if key else _option(file, file.value(v)) for key, v in items if key in ("dynamic", None)
    )
    return next(filter(None, found), None)


def _is_on(option: ast.expr | None) -> bool:
    return bool(option.value if isinstance(option, ast.Constant) else option)


def _may_compile(file: Editor, holder: ast.expr) -> bool:
    """Options that may be handed on, or another way into the compiler, such as `model.compile`."""
    if not isinstance(holder, ast.Call):
        return True
    called = " ".join(file.resolve(part) or file.code(part) for part in [holder.func, *holder.args])
    is_ours = file.uses_runtime(holder, "compiling")
    return not is_ours and (called.endswith("dict") or bool(COMPILING.search(called)))


TRANSFORM = Transform(
    id="dynamic-compile",
    summary="Run functions that vLLM compiles for symbolic shapes uncompiled on Gaudi",
    fault=(
        "Simulated, an engine on two cards fails in `get_masked_input_and_mask` with `Cannot "
        "convert symbols to int`. Whether a card refuses each such function is not known."
    ),
    why=(
        "vLLM compiles some small functions with `dynamic=True`, or in a model's layers for "
        "every shape that comes, and Gaudi's compiler takes only static shapes."
    ),
    change=(
        "Every such `torch.compile` in shared code goes to a helper. On Gaudi that calls the "
        "function as it is written, so a compiled caller still takes it into its own graph; "
        "elsewhere it calls the compiled function."
    ),
    retire="When Gaudi's compiler takes symbolic shapes.",
    example=Example(
        path="vllm/model_executor/layers/vocab_parallel_embedding.py",
        before="""
            import torch


            @torch.compile(dynamic=True)
            def is_in_shard(ids: torch.Tensor, start, end):
                return (ids >= start) & (ids < end)
        """,
        after="""
            import torch
            from vllm._forge import compiling as forge_compiling


            @forge_compiling.unless_hpu(dynamic=True)
            def is_in_shard(ids: torch.Tensor, start, end):
                return (ids >= start) & (ids < end)
        """,
    ),
    files=("vllm/*",),
    triggers=("dynamic=", '"dynamic":', BACKEND),
    rewrite=rewrite,
)

"""vLLM's record for reloading keeps every layer alive once its weight loader is wrapped."""

import ast

from forge import Context, Drift, Editor, Example, Transform, syntax

SANITIZE = "vllm/model_executor/model_loader/reload/sanitize.py"
WRAP = "make_synced_weight_loader"


def rewrite(context: Context) -> None:
    context.each(_wrap_visibly, _rebind_partials)


def _wrap_visibly(context: Context) -> None:
    sites = [
        (file, node)
        for file in context.files(WRAP)
        for node in file.near(ast.expr, WRAP)
        if WRAP in (getattr(node, "attr", None), getattr(node, "value", None))
    ]
    if not sites:
        raise Drift("vllm/model_executor/parameter.py", None, f"a call of {WRAP}", "none")
    for file, node in sites:
        match call := file.parent(node):
            case ast.Call(func=helper) if file.uses_runtime(helper, "loaders"):
                pass
            case ast.Call(func=wrap, args=[loader], keywords=[]) if wrap is node:
                helper_name = f"{file.runtime('loaders')}.wrapped"
                file.replace(call, f"{helper_name}({file.code(wrap)}, {file.code(loader)})")
            case _:
                context.report(file.drift(node, f"a call of {WRAP} with one loader"))


def _rebind_partials(context: Context) -> None:
    file = context.file(SANITIZE)
    sanitize, restore = file.function("sanitize_layer_refs"), file.function("restore_layer_refs")
    for function in (sanitize, restore):
        if file.uses_runtime(function, "loaders"):
            continue
        if len(syntax.parameters(function)) != 2:
            raise file.drift(function, "a function of a tensor and its layer")
        tensor, layer = syntax.parameters(function)
        swap = [layer, _sentinel(file, function)]
        old, new = swap if function is sanitize else reversed(swap)
        file.insert_first(function, f"{file.runtime('loaders')}.rebind({tensor}, {old}, {new})")


def _sentinel(file: Editor, function: ast.FunctionDef) -> str:
    """The object that stands in for the layer while the layer is taken out."""
    for name in syntax.find(function, ast.Name):
        match file.binding(name):
            case ast.Call(ast.Name("object"), []):
                return name.id
    raise file.drift(function, "a sentinel made by object(), in place of the layer", "none")


TRANSFORM = Transform(
    id="layer-refs",
    summary="Free a deleted model whose weight loaders the platform has wrapped",
    fault="No error: a deleted model's layers and weights stay in memory.",
    why=(
        "vLLM records each layer for reloading, and unbinds only bare methods from it. Gaudi's "
        "platform wraps every weight loader in a closure, which keeps hold of the layer."
    ),
    change=(
        "The wrapped loader becomes a `functools.partial`, and vLLM takes the layer out of "
        "partials and puts it back as it does for methods. The loader still synchronises."
    ),
    retire="When vLLM's reload record no longer holds weight loaders, or sees through wrappers.",
    example=Example(
        path="vllm/model_executor/parameter.py",
        before="""
            import torch


            def attach(weight, load, platform):
                weight.load = platform.make_synced_weight_loader(load)
        """,
        after="""
            import torch
            from vllm._forge import loaders as forge_loaders


            def attach(weight, load, platform):
                weight.load = forge_loaders.wrapped(platform.make_synced_weight_loader, load)
        """,
    ),
    files=("vllm/*",),
    triggers=(WRAP,),
    rewrite=rewrite,
)

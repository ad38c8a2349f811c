"""vLLM's record for reloading keeps every layer alive once its weight loader is wrapped."""

import ast

from forge import Context, Drift, Editor, Example, Transform, syntax

SANITIZE = "vllm/model_executor/model_loader/reload/sanitize.py"
WRAP = "make_synced_weight_loader"


def rewrite(context: Context) -> None:
    context.each(_wrap_visibly, _rebind_partials)


def _wrap_visibly(context: Context) -> None:
    calls = [
        call
        for file in context.files(outlined=True)
        for call in file.find(f"$platform.{WRAP}($*given)")
    ]
    if not calls:
        raise Drift("vllm/model_executor/parameter.py", None, f"a call of {WRAP}", "none")
    for call in calls:
        match call["given"]:
            case [ast.keyword(str(), loader) | (ast.expr() as loader)] if not isinstance(
                loader, ast.Starred
            ):
                call.file.accept(call.node.func)
                call.replace("$loaders.wrapped($wrap, $loader)", wrap=call.node.func, loader=loader)
    context.account_for(WRAP)


def _rebind_partials(context: Context) -> None:
    file = context.file(SANITIZE)
    for name, code in [
        ("sanitize_layer_refs", "$loaders.rebind($tensor, $layer, $sentinel)"),
        ("restore_layer_refs", "$loaders.rebind($tensor, $sentinel, $layer)"),
    ]:
        function = file.function(name)
        tensor, layer = _tensor_and_layer(file, function)
        sentinel = _sentinel(file, function)
        file.insert_first(function, code, tensor=tensor, layer=layer, sentinel=sentinel)
    # Code that puts the layer back by itself would not do so in partials.
    context.account_for(sentinel, unless=lambda path: path == SANITIZE or "/reload/" not in path)


def _tensor_and_layer(file: Editor, function: ast.FunctionDef) -> tuple[str, str]:
    """Told by what the function does with them; where it leaves that to another, by name."""

    def role(name: str, *patterns: str) -> str:
        used = {ast.unparse(m["it"]) for pattern in patterns for m in file.find(pattern, function)}
        found = used.intersection(names) or {name}.intersection(names)
        if len(found) != 1:
            raise file.drift(function, "a function of a tensor and its layer")
        return found.pop()

    names = syntax.parameters(function)
    tensor = role("tensor", "$it.__dict__", "vars($it)")
    layer = role("layer", "$_.__self__ is $it", "$_.__get__($it, $*_)", "types.MethodType($_, $it)")
    for change in file.find("$it = $_", function):
        if syntax.word_of(change["it"]) in (tensor, layer):
            raise file.drift(change.node, "a function that changes the tensor that it is given")
    return tensor, layer


def _sentinel(file: Editor, function: ast.FunctionDef) -> str:
    """The object that stands in for the layer while the layer is taken out."""
    names = syntax.find(function, ast.Name)
    found = {name.id for name in names if ast.unparse(file.value(name)) == "object()"}
    if len(found) != 1:
        raise file.drift(function, "one sentinel made by object(), in place of the layer")
    return found.pop()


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

"""The plugin's quantisers wrap weight loaders in closures of their own, which hold the layer."""

import ast

from forge import Context, Example, Transform, syntax

OPS = "vllm_gaudi/extension/ops.py"
WRAPPERS = ("gaudi_weight_wrapper", "synced_weight_loader")


def rewrite(context: Context) -> None:
    file = context.file(OPS)
    others = [
        function
        for function in file.near(ast.FunctionDef, "loader")
        if function in file.tree.body and any("loader" in p for p in syntax.parameters(function))
        if len(syntax.find(function, ast.FunctionDef) + syntax.find(function, ast.Lambda)) > 1
    ]
    for function in dict.fromkeys([*map(file.function, WRAPPERS), *others]):
        # The helper wraps anew for each load, so the wrapper must keep nothing between loads.
        match syntax.parameters(function), syntax.effective(function.body):
            case [_], [ast.FunctionDef(), ast.Return(ast.Name())] | [ast.Return(ast.Lambda())]:
                file.decorate(function, "$loaders.releasing")
            case _:
                context.report(file.drift(function, "one weight loader, in one closure"))
    for other in context.files():
        for call in other.calls(*(f"{file.name}.{name}" for name in WRAPPERS)):
            if call.keywords:
                context.report(other.drift(call, "the weight loader given by position"))


TRANSFORM = Transform(
    id="plugin-layer-refs",
    summary="Free a deleted fp8 or ModelOpt model",
    fault="No error: a deleted quantised model's layers and weights stay in memory.",
    why="The plugin wraps these models' weight loaders in closures, which keep hold of the layer.",
    change="Both wrappers give the kind of loader that `layer-refs` can take the layer out of.",
    retire="With `layer-refs`.",
    example=Example(
        path=OPS,
        before="""
            import torch


            def gaudi_weight_wrapper(load):
                return lambda param, value: load(param, value * 2)


            def synced_weight_loader(load):
                return lambda param, value: wait(load(param, value))
        """,
        after="""
            import torch
            from vllm._forge import loaders as forge_loaders


            @forge_loaders.releasing
            def gaudi_weight_wrapper(load):
                return lambda param, value: load(param, value * 2)


            @forge_loaders.releasing
            def synced_weight_loader(load):
                return lambda param, value: wait(load(param, value))
        """,
    ),
    files=(OPS, "vllm_gaudi/*"),
    triggers=WRAPPERS,
    requires=("layer-refs",),
    rewrite=rewrite,
)

"""The plugin's quantisers wrap weight loaders in closures of their own, which hold the layer."""

from forge import Context, Example, Transform, syntax

OPS = "vllm_gaudi/extension/ops.py"
WRAPPERS = ("gaudi_weight_wrapper", "synced_weight_loader")


def rewrite(context: Context) -> None:
    file = context.file(OPS)
    for function in map(file.function, WRAPPERS):
        if len(syntax.parameters(function)) != 1:
            context.report(file.drift(function, "a function of one weight loader"))
        elif not file.uses_runtime(function, "loaders"):
            file.decorate(function, f"{file.runtime('loaders')}.releasing")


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
        """,
        after="""
            import torch
            from vllm._forge import loaders as forge_loaders


            @forge_loaders.releasing
            def gaudi_weight_wrapper(load):
                return lambda param, value: load(param, value * 2)
        """,
    ),
    files=(OPS,),
    triggers=WRAPPERS,
    requires=("layer-refs",),
    rewrite=rewrite,
)

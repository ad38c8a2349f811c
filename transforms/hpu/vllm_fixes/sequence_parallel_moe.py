"""Some development versions of vLLM turn sequence-parallel MoE on without data parallelism."""

import ast

from forge import Context, Example, Transform, syntax

CONFIG = "vllm/config/parallel.py"
PROPERTY = "use_sequence_parallel_moe"


def rewrite(context: Context) -> None:
    file = context.file(CONFIG)
    method = file.function(f"ParallelConfig.{PROPERTY}")
    if file.uses_runtime(method, "device"):
        return
    guard = f"{syntax.parameters(method)[0]}.data_parallel_size > 1"
    match syntax.body(method):
        case [ast.Return(ast.BoolOp(ast.And(), terms))] if guard in map(ast.unparse, terms):
            context.not_needed(f"{PROPERTY} requires data parallelism")
        case [ast.Return(ast.BoolOp(ast.And()) as test)]:
            on_gaudi = f"{file.runtime('device')}.is_hpu()"
            file.replace(test, f"{file.code(test)} and ({guard} or not {on_gaudi})")
        case _:
            raise file.drift(method, "one return of conditions joined by `and`")


TRANSFORM = Transform(
    id="sequence-parallel-moe",
    summary="Keep sequence-parallel MoE off on Gaudi without data parallelism",
    fault="An MoE model's forward pass crashes with expert and tensor parallelism on one node.",
    why=(
        "Development versions between releases dropped the data-parallel condition, and Intel "
        "reports that its operators cannot take the sequence-parallel layout."
    ),
    change="On Gaudi the condition is back. This replaces a patch of the plugin's.",
    retire="When Intel's operators take that layout. Every release so far has the condition.",
    example=Example(
        path=CONFIG,
        before="""
            import torch


            class ParallelConfig:
                def use_sequence_parallel_moe(c):
                    return c.ep and c.tp
        """,
        after="""
            import torch
            from vllm._forge import device as forge_device


            class ParallelConfig:
                def use_sequence_parallel_moe(c):
                    return c.ep and c.tp and (c.data_parallel_size > 1 or not forge_device.is_hpu())
        """,
    ),
    files=(CONFIG,),
    triggers=(PROPERTY,),
    rewrite=rewrite,
)

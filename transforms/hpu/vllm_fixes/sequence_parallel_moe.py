"""Some development versions of vLLM turn sequence-parallel MoE on without data parallelism."""

import ast

from forge import Context, Editor, Example, Transform, syntax

CONFIG = "vllm/config/parallel.py"
PROPERTY = "use_sequence_parallel_moe"
GUARDS = ("{} > 1", "{} >= 2", "{} != 1", "1 < {}")
WITHOUT = ("{} <= 1", "{} == 1", "{} < 2")


def rewrite(context: Context) -> None:
    file = context.file(CONFIG)
    method = file.function(f"ParallelConfig.{PROPERTY}")
    config = syntax.parameters(method)[0]
    context.needs(f"{file.name}.ParallelConfig", "data_parallel_size")
    results = [match["it"] for match in file.find("return $it", method)]
    if not results:
        raise file.drift(method, "a method that returns a condition")
    size = f"{config}.data_parallel_size"
    exits = file.find("if $test:\n    return False", method)
    alone = [form.format(size) for form in WITHOUT]
    ends = [
        e.node.lineno for e in exits if e.node in method.body and ast.unparse(e["test"]) in alone
    ]
    for result in results:
        is_behind_exit = any(line < result.lineno for line in ends)
        if not (is_behind_exit or _requires_data_parallelism(file, result, size)):
            code = "$_ and ($config.data_parallel_size > 1 or not $device.is_hpu())"
            file.replace(result, code, config=config)
    context.not_needed(f"{PROPERTY} requires data parallelism")


def _requires_data_parallelism(file: Editor, test: ast.expr, size: str) -> bool:
    match test := file.value(test):
        case ast.BoolOp(operator, terms):
            some = any if isinstance(operator, ast.And) else all
            return some(_requires_data_parallelism(file, term, size) for term in terms)
        case ast.Call(ast.Name("bool"), [term]):
            return _requires_data_parallelism(file, term, size)
    return ast.unparse(test) in ("False", *(guard.format(size) for guard in GUARDS))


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
                data_parallel_size = 1

                def use_sequence_parallel_moe(c):
                    return c.ep
        """,
        after="""
            import torch
            from vllm._forge import device as forge_device


            class ParallelConfig:
                data_parallel_size = 1

                def use_sequence_parallel_moe(c):
                    return c.ep and (c.data_parallel_size > 1 or not forge_device.is_hpu())
        """,
    ),
    files=(CONFIG,),
    triggers=(PROPERTY,),
    rewrite=rewrite,
)

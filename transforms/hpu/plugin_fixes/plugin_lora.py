"""The plugin treats vLLM's LoRA wrappers as a set, and they became a tuple."""

import ast

from forge import Context, Editor, Example, Transform, syntax

LAYERS = "vllm_gaudi/lora/layers/hpu_row_parallel_linear.py"
WRAPPERS = "_all_lora_classes"


def rewrite(context: Context) -> None:
    file = context.file(LAYERS)
    function = file.function("register_hpu_lora_layers")
    if file.uses_runtime(function, "lora"):
        return
    if _vllm_has_a_set(context):
        context.not_needed(f"this vLLM's {WRAPPERS} is a set, as the plugin expects")
        return
    discards, adds = _set_calls(file, function, "discard"), _set_calls(file, function, "add")
    uses = [node for node in syntax.find(function, ast.Attribute) if node.attr == WRAPPERS]
    if not 0 < len(discards) == len(adds) == len(uses) / 2:
        raise file.drift(function, f"{WRAPPERS} changed by pairs of discard and add")
    for (_, _, old), (statement, owner, new) in zip(discards, adds, strict=True):
        file.replace(statement, f"{file.runtime('lora')}.replace_wrapper({owner}, {old}, {new})")
    file.remove(*(statement for statement, _, _ in discards), with_comments=True)


def _vllm_has_a_set(context: Context) -> bool:
    workspace = context.main.workspace
    return any(
        name.id == WRAPPERS and isinstance(file.binding(name), ast.Set)
        for file in map(workspace.parse, workspace.paths("vllm/lora/utils.py"))
        for name in file.near(ast.Name, WRAPPERS)
    )


def _set_calls(
    file: Editor, function: ast.FunctionDef, method: str
) -> list[tuple[ast.stmt, str, str]]:
    """Each `module._all_lora_classes.method(wrapper)`, with the module and the wrapper."""
    calls: list[tuple[ast.stmt, str, str]] = []
    for statement in syntax.body(function):
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(ast.Attribute(owner, name), called), [wrapper])):
                if (name, called) == (WRAPPERS, method):
                    calls.append((statement, file.code(owner), file.code(wrapper)))
    return calls


TRANSFORM = Transform(
    id="plugin-lora",
    summary="Start with chunked row-parallel layers, and apply LoRA to them",
    fault=(
        "With `VLLM_ROW_PARALLEL_CHUNKS=2`: `AttributeError: 'tuple' object has no attribute "
        "'discard'`."
    ),
    why="The plugin edits vLLM's LoRA wrappers as a set. From vLLM 0.20 they are an ordered tuple.",
    change="Each of the plugin's wrappers takes the place of the one that it replaces.",
    retire="When the plugin stops calling set methods on that tuple.",
    example=Example(
        path=LAYERS,
        before="""
            from vllm.lora import utils


            def register_hpu_lora_layers():
                utils._all_lora_classes.discard(Stock)
                utils._all_lora_classes.add(Chunked)
        """,
        after="""
            from vllm.lora import utils
            from vllm._forge import lora as forge_lora


            def register_hpu_lora_layers():
                forge_lora.replace_wrapper(utils, Stock, Chunked)
        """,
    ),
    files=(LAYERS,),
    triggers=(WRAPPERS,),
    rewrite=rewrite,
)

"""LoRA picks a wrapper by a layer's exact type, so a plugin's subclass silently gets none."""

import ast

from forge import Context, Editor, Example, Transform, syntax

WRAPPERS = "vllm/lora/layers/"
TYPE_SPELLINGS = ("type(", "type (", "__class__")
REGISTERED_CLASS = "maybe_get_oot_by_class"


def rewrite(context: Context) -> None:
    wrappers = context.files(*TYPE_SPELLINGS, unless=lambda path: not path.startswith(WRAPPERS))
    for file in dict.fromkeys([*wrappers, *context.files()]):
        for node in file.near(ast.expr, *TYPE_SPELLINGS):
            match node:
                case ast.Call(ast.Name("type"), [layer]) | ast.Attribute(layer, "__class__"):
                    function = file.enclosing(node, ast.FunctionDef)
                    if function and _picks_wrapper(file, function):
                        _widen(context, file, function, node, layer)


def _picks_wrapper(file: Editor, function: ast.FunctionDef) -> bool:
    return file.path.startswith(WRAPPERS) or function.name == "can_replace_layer"


def _widen(
    context: Context, file: Editor, function: ast.FunctionDef, type_of: ast.expr, layer: ast.expr
) -> None:
    is_candidate = ast.unparse(layer) in syntax.parameters(function)[1:]
    match test := file.parent(type_of):
        case ast.Compare(left, [ast.Is() | ast.IsNot() | ast.Eq() | ast.NotEq() as op], [right]):
            kind = _layer_class(file, right if left is type_of else left)
        case ast.Attribute() | ast.FormattedValue():
            return
        case _:
            if is_candidate:
                context.report(file.drift(type_of, "a test of the form `type(layer) is C`"))
            return
    outer = file.parent(test)
    if isinstance(outer, ast.BoolOp) and file.uses_runtime(outer.values[-1], "lora"):
        return
    if not is_candidate or _also_takes_subclasses(file, function, kind):
        file.leave(test, "it tells the exact type from its subclasses on purpose")
    elif not str(file.resolve(kind)).startswith("vllm."):
        context.report(file.drift(test, "a comparison with one of vLLM's layer classes"))
    else:
        joint = "or" if isinstance(op, ast.Is | ast.Eq) else "and not"
        extra = f"{file.runtime('lora')}.is_plugin_subclass({file.code(layer)}, {file.code(kind)})"
        file.replace(test, f"{file.code(test)} {joint} {extra}")


def _layer_class(file: Editor, node: ast.expr) -> ast.expr:
    """vLLM's own class, also behind a variable or the look-up of its registered replacement."""
    value = file.binding(node) if isinstance(node, ast.Name) else node
    match value:
        case ast.Call(lookup, [kind]) if str(file.resolve(lookup)).endswith(REGISTERED_CLASS):
            return kind
    return node


def _also_takes_subclasses(file: Editor, function: ast.FunctionDef, kind: ast.expr) -> bool:
    tests = (
        call for call in syntax.find(function, ast.Call) if file.resolve(call.func) == "isinstance"
    )
    return any(file.resolve(_layer_class(file, t.args[1])) == file.resolve(kind) for t in tests)


TRANSFORM = Transform(
    id="lora-subclass",
    summary="Apply LoRA to a plugin's subclasses of vLLM's layers",
    fault="No error: an adapter loads, and has no effect on the layers that a plugin subclasses.",
    why=(
        "`can_replace_layer` tests `type(layer) is C`. A plain `isinstance` would be wrong, "
        "since vLLM's own layers derive from each other and need different wrappers."
    ),
    change=(
        "Each test also accepts a class from outside vLLM whose nearest layer ancestor inside it "
        "is exactly C. No layer of vLLM's changes its wrapper."
    ),
    retire="When vLLM matches out-of-tree subclasses itself, beyond the one registered class.",
    example=Example(
        path="vllm/lora/layers/row.py",
        before="""
            from vllm.layers import Row


            class RowWithLoRA:
                def can_replace_layer(cls, layer):
                    return type(layer) is Row
        """,
        after="""
            from vllm.layers import Row
            from vllm._forge import lora as forge_lora


            class RowWithLoRA:
                def can_replace_layer(cls, layer):
                    return type(layer) is Row or forge_lora.is_plugin_subclass(layer, Row)
        """,
    ),
    files=("vllm/*",),
    triggers=("def can_replace_layer",),
    rewrite=rewrite,
)

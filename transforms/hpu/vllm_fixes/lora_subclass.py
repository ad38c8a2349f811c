"""LoRA picks a wrapper by a layer's exact type, so a plugin's subclass silently gets none."""

import ast

from forge import Context, Editor, Example, Transform, syntax

from ..rules.calls import callees

WRAPPERS = "vllm/lora/layers/"
LAYERS = "vllm.model_executor.layers"
SPELLINGS = ("type(", "type (", "__class__")
IS = "$test or $lora.is_plugin_subclass($layer, $kind)"
IS_NOT = "$test and not $lora.is_plugin_subclass($layer, $kind)"
# These tell the merged layer from its subclasses on purpose: a sharded one may communicate in
# its own way.
ON_PURPOSE = "MergedColumnParallelLinear"


def rewrite(context: Context) -> None:
    wrappers = context.files(*SPELLINGS, unless=lambda path: not path.startswith(WRAPPERS))
    functions = [(f, d) for f in wrappers for d in f.near(ast.FunctionDef, *SPELLINGS)]
    for file in context.files():
        for picker in file.near(ast.FunctionDef, "can_replace_layer"):
            if picker.name == "can_replace_layer":
                functions += [(file, picker), *callees(context, file, picker, holding=SPELLINGS)]
    for file, function in dict.fromkeys(functions):
        for type_of in file.find("type($layer)", function) + file.find(
            "$layer.__class__", function
        ):
            if file.enclosing(type_of.node, ast.FunctionDef) is function:
                variable = file.assigned_to(type_of.node)
                uses = file.find("$it", function, it=variable) if variable else [type_of]
                for use in (use.node for use in uses if use.node is not variable):
                    _widen(context, file, function, use, file.value(type_of["layer"]))


def _widen(
    context: Context, file: Editor, function: ast.FunctionDef, type_of: ast.expr, layer: ast.expr
) -> None:
    is_given = isinstance(layer, ast.Name) and layer.id not in ("self", "cls")
    is_candidate = is_given and syntax.word_of(layer) in syntax.parameters(function)
    match test := file.parent(type_of):
        case ast.Compare(left, [ast.Is() | ast.IsNot() | ast.Eq() | ast.NotEq() as op], [right]):
            kind = _layer_class(file, right if left is type_of else left)
        case _:
            if not _is_harmless(context, file, type_of):
                context.report(file.drift(type_of, "a test of the form `type(layer) is C`"))
            return
    name = file.resolve(kind) or "vllm"
    if name.partition(".")[0] != "vllm":
        return
    is_beside_subclasses = _takes_subclasses(file, function, name) or function.name == "apply"
    if name.endswith(f".{ON_PURPOSE}") and is_beside_subclasses:
        reason = "it tells the exact type from its subclasses on purpose"
        file.leave(test, reason, feature="LoRA on sharded subclasses of the merged layer")
    elif not (is_candidate and name.startswith("vllm.")):
        context.report(file.drift(test, "a given layer compared with one of vLLM's layer classes"))
    else:
        template = IS if isinstance(op, ast.Is | ast.Eq) else IS_NOT
        file.replace(test, template, test=test, layer=layer, kind=kind)


def _is_harmless(context: Context, file: Editor, type_of: ast.expr) -> bool:
    """It only looks something up on the class, or names a class that is one model's own."""
    match outer := file.parent(type_of):
        case ast.Attribute(attr="__name__" | "__qualname__"):
            test = file.enclosing(outer, ast.Compare)
            names = [str(c.value) for c in syntax.find(test or outer, ast.Constant)]
            modules = ("linear", "vocab_parallel_embedding")
            return not any(
                context.has(f"{LAYERS}.{module}.{name}")
                for name in names
                for module in modules
                if name.isidentifier()
            )
        case ast.Compare(_, [ast.In() | ast.NotIn()], [ast.Tuple(kinds) | ast.Set(kinds)]):
            return all(not (file.resolve(kind) or "vllm").startswith("vllm") for kind in kinds)
        case ast.Call(ast.Name("getattr" | "hasattr" | "issubclass" | "str" | "repr")):
            return True
    is_shown = syntax.is_inert(statement := file.statement(type_of)) or isinstance(
        statement, ast.Raise
    )
    return is_shown or isinstance(outer, ast.Attribute | ast.FormattedValue)


def _layer_class(file: Editor, node: ast.expr) -> ast.expr:
    """vLLM's own class, also behind a variable or the look-up of its registered replacement."""
    match file.value(node):
        case ast.Call(lookup, [kind]) if str(file.resolve(lookup)).endswith(
            ".maybe_get_oot_by_class"
        ):
            return kind
    return node


def _takes_subclasses(file: Editor, function: ast.FunctionDef, name: str) -> bool:
    tests = file.find("isinstance($_, $kind)", function)
    return any(file.resolve(_layer_class(file, test["kind"])) == name for test in tests)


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

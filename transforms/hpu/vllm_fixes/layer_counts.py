"""Intel's model runner counts hybrid layers by names that transformers 5.13 has replaced."""

import ast

from forge import Context, Editor, Example, Transform, syntax

CONFIG = "vllm/config/model.py"
LAYER_LIST = "layers_block_type"


def rewrite(context: Context) -> None:
    file = context.file(CONFIG)
    method = file.function("ModelConfig.get_num_layers_by_block_type")
    asked = syntax.parameters(method)[1:]
    counts = [
        test
        for test in file.find("$one == $other", method)
        for kind, wanted in [(test["one"], test["other"]), (test["other"], test["one"])]
        if _is_layer_type(file, kind) and syntax.word_of(file.value(wanted)) in asked
    ]
    if not counts:
        raise file.drift(method, f"a count over {LAYER_LIST}, by a comparison with the asked type")
    for test in counts:
        test.replace("$layer_types.is_same($one, $other)")
    for name in syntax.find(method, ast.Name):
        use = file.parent(name)
        is_known = use in (count.node for count in counts) or file.find("$_ == 'hybrid'", use)
        if _is_layer_type(file, name) and not (is_known or syntax.is_inert(file.statement(name))):
            context.report(file.drift(name, "a comparison of a layer's type with the asked one"))
    for call in file.find("$list.$_($*given)", method):
        is_asked = any(syntax.word_of(argument) in asked for argument in call["given"])
        if is_asked and _reads_layer_list(file, call["list"]):
            context.report(file.drift(call.node, "a comparison for each layer"))


def _is_layer_type(file: Editor, node: ast.expr) -> bool:
    """Whether it is the variable of a loop over the model's list of layers."""
    is_read = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    for outer in file.ancestors(node) if is_read else ():
        for loop in [outer] if isinstance(outer, ast.For) else getattr(outer, "generators", ()):
            if ast.unparse(loop.target) == syntax.word_of(node):
                return _reads_layer_list(file, loop.iter)
    return False


def _reads_layer_list(file: Editor, node: ast.expr, depth: int = 3) -> bool:
    values = (file.value(name) for name in syntax.find(node, ast.Name))
    return LAYER_LIST in map(syntax.word_of, ast.walk(node)) or (
        depth > 0 and any(_reads_layer_list(file, value, depth - 1) for value in values)
    )


TRANSFORM = Transform(
    id="layer-counts",
    summary="Count a hybrid model's layers under their old names and their new ones",
    fault="A hybrid model is counted as having no layers of a kind, and its KV cache set-up fails.",
    why=(
        "Intel's model runner asks for `attention` and `mamba`, which transformers 5.13 renames "
        "to `full_attention` and `linear_attention`."
    ),
    change="On Gaudi either name matches the other. This replaces a patch of the plugin's.",
    retire="When vLLM normalises the names, or Intel's runner asks by the new ones.",
    example=Example(
        path=CONFIG,
        before="""
            import torch


            class ModelConfig:
                def get_num_layers_by_block_type(self, wanted):
                    return sum(k == wanted for k in self.layers_block_type)
        """,
        after="""
            import torch
            from vllm._forge import layer_types as forge_layer_types


            class ModelConfig:
                def get_num_layers_by_block_type(self, wanted):
                    return sum(forge_layer_types.is_same(k, wanted) for k in self.layers_block_type)
        """,
    ),
    files=(CONFIG,),
    triggers=(LAYER_LIST,),
    rewrite=rewrite,
)

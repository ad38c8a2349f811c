"""Intel's model runner counts hybrid layers by names that transformers 5.13 has replaced."""

import ast

from forge import Context, Editor, Example, Transform, syntax

CONFIG = "vllm/config/model.py"
LAYER_LIST = "layers_block_type"


def rewrite(context: Context) -> None:
    file = context.file(CONFIG)
    method = file.function("ModelConfig.get_num_layers_by_block_type")
    asked = syntax.parameters(method)[-1]
    counts = [
        count.elt
        for count in syntax.find(method, ast.GeneratorExp)
        if _reads_layer_list(file, count.generators[0].iter)
        and any(name.id == asked for name in syntax.find(count, ast.Name))
    ]
    if not counts:
        raise file.drift(method, f"a count over {LAYER_LIST}", "none")
    for test in counts:
        match test:
            case ast.Compare(left, [ast.Eq()], [right]):
                helper = f"{file.runtime('layer_types')}.is_same"
                file.replace(test, f"{helper}({file.code(left)}, {file.code(right)})")
            case _ if not file.uses_runtime(test, "layer_types"):
                context.report(file.drift(test, f"a comparison with {asked}"))


def _reads_layer_list(file: Editor, node: ast.expr) -> bool:
    values = [node, *map(file.binding, syntax.find(node, ast.Name))]
    return any(isinstance(v, ast.expr) and LAYER_LIST in ast.unparse(v) for v in values)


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

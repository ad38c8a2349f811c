"""transformers 5.13 renames the layer types of hybrid models as it loads their configuration."""

import ast
from functools import partial

import libcst as cst

from forge import Context, Drift, Example, Transform, syntax

MODEL = "vllm/model_executor/models/granitemoehybrid.py"
TABLE = "ALL_DECODER_LAYER_TYPES"
NEW_NAMES = {"attention": "full_attention", "mamba": "linear_attention"}


def rewrite(context: Context) -> None:
    file = context.file(MODEL)
    table = next((file.value(name) for name in file.mentions(TABLE)), None)
    if not isinstance(table, ast.Dict):
        raise Drift(MODEL, getattr(table, "lineno", None), f"a dict display {TABLE}", "none")
    for test in file.near(ast.Compare, *NEW_NAMES):
        strings = {constant.value for constant in syntax.find(test, ast.Constant)}
        if any(old in strings and new not in strings for old, new in NEW_NAMES.items()):
            context.report(file.drift(test, f"layers told apart only by {TABLE}"))

    keys = {syntax.word_of(key) for key in table.keys if key}
    missing = {old: new for old, new in NEW_NAMES.items() if new not in keys}
    if not missing:
        context.not_needed(f"{TABLE} has the new names")
    elif keys >= missing.keys():
        file.replace(table, partial(_with_names, missing))
    else:
        raise file.drift(table, "each layer type by its old name or its new one")


def _with_names(missing: dict[str, str], table: cst.Dict) -> cst.Dict:
    comma = table.elements[0].comma
    added = []
    for entry in table.elements:
        match entry:
            case cst.DictElement(key=cst.SimpleString(raw_value=old)) if old in missing:
                key = cst.SimpleString(f'"{missing[old]}"')
                added.append(entry.with_changes(key=key, comma=comma))
    return table.with_changes(elements=[*added, *table.elements])


TRANSFORM = Transform(
    id="granite-layer-types",
    summary="Know Granite's hybrid layers by the names that transformers 5.13 gives them",
    fault="`KeyError: 'linear_attention'` while a Granite hybrid model is built.",
    why="transformers renames `attention` and `mamba` on loading, and vLLM knows only those.",
    change="The table of layer classes gains the new names. This replaces a patch of the plugin's.",
    retire="With vLLM 0.26, which has the new names.",
    example=Example(
        path=MODEL,
        before="""
            ALL_DECODER_LAYER_TYPES = {
                "attention": Attention,
                "mamba": Mamba,
            }
        """,
        after="""
            ALL_DECODER_LAYER_TYPES = {
                "full_attention": Attention,
                "linear_attention": Mamba,
                "attention": Attention,
                "mamba": Mamba,
            }
        """,
    ),
    files=(MODEL,),
    triggers=(TABLE,),
    rewrite=rewrite,
)

"""transformers 5.13 renames the layer types of hybrid models as it loads their configuration."""

import ast

import libcst as cst

from forge import Context, Drift, Example, Transform

MODEL = "vllm/model_executor/models/granitemoehybrid.py"
TABLE = "ALL_DECODER_LAYER_TYPES"
NEW_NAMES = {"attention": "full_attention", "mamba": "linear_attention"}


def rewrite(context: Context) -> None:
    file = context.file(MODEL)
    table = next((file.binding(n) for n in file.near(ast.Name, TABLE) if n.id == TABLE), None)
    if not isinstance(table, ast.Dict):
        raise Drift(MODEL, getattr(table, "lineno", None), f"a dict display {TABLE}", "none")
    names = {key.value for key in table.keys if isinstance(key, ast.Constant)}
    if names >= set(NEW_NAMES.values()):
        context.not_needed(f"{TABLE} has the new names")
    elif names >= NEW_NAMES.keys() and names.isdisjoint(NEW_NAMES.values()):
        file.replace(table, _with_new_names)
    else:
        raise file.drift(table, "both old names or both new ones", f"{sorted(map(str, names))}")


def _with_new_names(table: cst.Dict) -> cst.Dict:
    comma = table.elements[0].comma
    added = []
    for entry in table.elements:
        match entry:
            case cst.DictElement(key=cst.SimpleString(raw_value=old)) if old in NEW_NAMES:
                key = cst.SimpleString(f'"{NEW_NAMES[old]}"')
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

"""The plugin treats vLLM's LoRA wrappers as a set, and they became a tuple."""

import ast

from forge import Context, Drift, Editor, Example, Match, Transform, syntax

LAYERS = "vllm_gaudi/lora/layers/hpu_row_parallel_linear.py"
HOME = "vllm/lora/utils.py"
WRAPPERS = "_all_lora_classes"
SET_METHODS = ("add", "clear", "difference_update", "discard", "remove", "update")


def rewrite(context: Context) -> None:
    file = context.file(LAYERS)
    function = file.function("register_hpu_lora_layers")
    if _vllm_has_a_set(context):
        context.not_needed(f"this vLLM's {WRAPPERS} is a set, as the plugin expects")
        return
    olds = file.find(f"$module.{WRAPPERS}.discard($old)", function)
    news = file.find(f"$module.{WRAPPERS}.add($new)", function)
    if not 0 < len(olds) == len(news):
        raise file.drift(function, f"{WRAPPERS} changed by pairs of discard and add")
    for old, new in zip(olds, _in_order_of(file, olds, news), strict=True):
        if file.parent(old.statement) is not file.parent(new.statement):
            raise file.drift(new.node, "a pair of discard and add under one condition")
        old.remove(with_comments=True)
        new.replace("$wrappers.replace_wrapper($module, $old, $new)", old=old["old"])

    known = [match.node for match in olds + news]
    for other in context.files():
        for call in other.find("$owner.$method($*_)"):
            is_on_wrappers = syntax.word_of(other.value(call["owner"])) == WRAPPERS
            if is_on_wrappers and call["method"] in SET_METHODS and call.node not in known:
                context.report(other.drift(call.node, "pairs of discard and add, in one place"))


def _vllm_has_a_set(context: Context) -> bool:
    workspace = context.main.workspace
    tables = workspace.parse(HOME).find(f"{WRAPPERS} = $it") if HOME in workspace.sources else []
    match [table["it"] for table in tables]:
        case [ast.Set() | ast.SetComp() | ast.Call(ast.Name("set"))]:
            return True
        case [ast.Tuple() | ast.List() | ast.Call(ast.Name("tuple" | "list"))]:
            return False
    raise Drift(HOME, None, f"a set, tuple or list {WRAPPERS}", "none")


def _in_order_of(file: Editor, olds: list[Match], news: list[Match]) -> list[Match]:
    """A wrapper takes the place of the one that it derives from."""
    bases = {c.name: [*map(ast.unparse, c.bases)] for c in syntax.find(file.tree, ast.ClassDef)}
    heirs = [
        [new for new in news if ast.unparse(old["old"]) in bases.get(ast.unparse(new["new"]), ())]
        for old in olds
    ]
    if len(news) > 1 and any(len(found) != 1 for found in heirs):
        raise file.drift(news[0].node, "wrappers that each derive from the one that they replace")
    return [found[0] for found in heirs] if len(news) > 1 else news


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
            from vllm._forge.plugin.lora import wrappers as forge_wrappers


            def register_hpu_lora_layers():
                forge_wrappers.replace_wrapper(utils, Stock, Chunked)
        """,
    ),
    files=(LAYERS, "vllm_gaudi/*"),
    triggers=(WRAPPERS,),
    rewrite=rewrite,
)

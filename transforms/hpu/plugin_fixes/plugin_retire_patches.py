"""The plugin overwrites vLLM's functions at import, which would hide forge's versions.

A patch is known by what it overwrites, not by its name. It goes with its calls, and with the
helpers that nothing else uses.
"""

import ast
import re

from forge import Context, Editor, Example, Transform, syntax

from ..rules.dead_code import call_statement, defined_name, with_dead_code

PATCHES = "vllm_gaudi/patches.py"
ENTRY_POINTS = "vllm_gaudi/__init__.py"
HOOKED = "load_general_plugins"
GRANITE_TABLE = "ALL_DECODER_LAYER_TYPES"
REPLACED_BY = {
    "batched_count_greater_than": "batched-count",
    "gather_logprobs": "batched-count",
    "cleanup_dist_env_and_memory": "empty-cache",
    "batch_write": "cuda-streams",
    GRANITE_TABLE: "granite-layer-types",
    "get_num_layers_by_block_type": "layer-counts",
    "use_sequence_parallel_moe": "sequence-parallel-moe",
    "free_blocks": "free-blocks",
}


def rewrite(context: Context) -> None:
    if not context.exists(PATCHES):
        _expect_no_patches(context)
        return
    file, entry_points = context.file(PATCHES), context.file(ENTRY_POINTS)
    mended = {id for id, status in context.main.statuses.items() if status.fault_is_absent}
    retired = {name for name, id in REPLACED_BY.items() if id in mended}
    gone: set[ast.stmt] = set()
    for node, name in _overwrites(file):
        if name in retired:
            gone.add(_installer(file, node))
        else:
            file.leave(node, f"{REPLACED_BY[name]}, which replaces this patch, did not run")
    if not gone:
        context.not_needed("patches.py overwrites nothing that forge has replaced")
        return
    gone = with_dead_code(file, gone, keep="apply")
    late_calls = _add_idle_hook(file, gone)
    outermost = [statement for statement in gone if gone.isdisjoint(file.ancestors(statement))]
    file.remove(*outermost, with_comments=True)
    file.remove_unused_imports()
    _update_docstring(file, retired)
    removed = [f"{file.name}.{s.name}" for s in gone if isinstance(s, ast.FunctionDef)]
    _update_entry_points(entry_points, removed, late_calls)
    for other in context.files(*(name.rpartition(".")[2] for name in removed)):
        for use in other.uses(*removed) if other not in (file, entry_points) else ():
            context.report(other.drift(use, "no other use of a retired patch"))


def _expect_no_patches(context: Context) -> None:
    context.file(ENTRY_POINTS)
    for file in context.files():
        for node, name in _overwrites(file):
            context.report(file.drift(node, f"a patch of {name} only in {PATCHES}"))
    context.not_needed("this plugin has no patches.py, and overwrites none of these functions")


def _overwrites(file: Editor) -> list[tuple[ast.expr, str]]:
    found: list[tuple[ast.expr, str]] = []
    for node in file.near(ast.expr, *REPLACED_BY):
        match node:
            case ast.Attribute(attr=name, ctx=ast.Store()):
                found.append((node, name))
            case ast.Call(ast.Name("setattr"), [_, ast.Constant(str(name)), _]):
                found.append((node, name))
            case ast.Attribute(attr=name) | ast.Constant(str(name)) if name == GRANITE_TABLE:
                found.append((node, name))
    return [(node, name) for node, name in found if name in REPLACED_BY]


def _installer(file: Editor, overwrite: ast.expr) -> ast.stmt:
    """The function that installs this patch; within `apply`, just the statement."""
    statements = [node for node in file.ancestors(overwrite) if isinstance(node, ast.stmt)]
    outermost = statements[-1]
    if not isinstance(outermost, ast.FunctionDef) or outermost.name == "apply":
        return statements[0]
    ids = {
        REPLACED_BY[name] for node, name in _overwrites(file) if outermost in file.ancestors(node)
    }
    if len(ids) > 1:
        raise file.drift(outermost, "one patch in each function")
    return outermost


def _add_idle_hook(file: Editor, gone: set[ast.stmt]) -> list[str]:
    """The hook that defers patches is a patch of vLLM too. It goes once it serves none.

    Returns the patches of other libraries that it still ran.
    """
    apply = file.function("apply")
    hooks = [statement for statement in apply.body if isinstance(statement, ast.FunctionDef)]
    if len(hooks) != 1:
        return []
    functions = {defined_name(statement): statement for statement in file.tree.body}
    remaining = [statement for statement in syntax.body(hooks[0])[1:] if statement not in gone]
    calls = [ast.unparse(statement).removesuffix("()") for statement in remaining]
    if not functions.keys() >= set(calls):
        raise file.drift(hooks[0], "a hook that calls the original, then one patch after another")
    if any(_imports_vllm(functions[call]) for call in calls):
        file.leave(hooks[0], "it installs a patch of vLLM that has no replacement in this build")
        return []
    gone.update(s for s in syntax.body(apply) if s is hooks[0] or HOOKED in ast.unparse(s))
    kept = {n.id for s in apply.body if s not in gone for n in syntax.find(s, ast.Name)}
    imports = (statement for statement in apply.body if isinstance(statement, ast.Import))
    gone.update(s for s in imports if all(a.asname and a.asname not in kept for a in s.names))
    return calls


def _update_entry_points(file: Editor, removed: list[str], late_calls: list[str]) -> None:
    file.remove(*(call_statement(file, use) for use in file.uses(*removed)), with_comments=True)
    if not late_calls:
        return
    # A general plugin runs when the hook did: in every process, once the platform is known.
    function = file.function("register_utils")
    imports = [s for s in function.body if re.fullmatch(r".* patches( as \w+)?", ast.unparse(s))]
    if not (imports and isinstance(statement := imports[0], ast.ImportFrom)):
        raise file.drift(function, "an import of the patches module")
    module = statement.names[-1].asname or "patches"
    file.insert_after(statement, "\n".join(f"{module}.{call}()" for call in late_calls))


def _imports_vllm(function: ast.stmt) -> bool:
    return bool(re.search(r"^ *(from|import) vllm\b", ast.unparse(function), re.MULTILINE))


def _update_docstring(file: Editor, retired: set[str]) -> None:
    """It has an item for each patch."""
    item = rf"(?m)^\* ``vllm\.[\w.]*\.({'|'.join(retired)})``.*\n(  .*\n)*(\r?\n)?"
    if isinstance(docstring := file.tree.body[0], ast.Expr):
        shorter, cuts = re.subn(item, "", file.code(docstring.value))
        if cuts:
            file.replace(docstring.value, shorter)


TRANSFORM = Transform(
    id="plugin-retire-patches",
    summary="Remove the plugin's monkey-patches of what forge has fixed in vLLM",
    fault="No error: the plugin's copies silently run in place of forge's fixes.",
    why=(
        "`patches.py` overwrites vLLM's functions at import. Its HF3FS patch drops the stream "
        "wait that `cuda-streams` keeps."
    ),
    change=(
        "A patch of vLLM goes when its replacement is applied or not needed; any other stays. "
        "Patches of torch and transformers stay too, since other libraries rely on them."
    ),
    retire="When the plugin no longer patches vLLM.",
    example=Example(
        path=PATCHES,
        before="""
            def _free(pool, blocks):
                pool.queue.extend(blocks)


            def _patch_pool():
                from vllm.pool import Pool

                Pool.free_blocks = _free


            def apply():
                _patch_pool()
                _patch_transformers()
        """,
        after="""


            def apply():
                _patch_transformers()
        """,
    ),
    files=("vllm_gaudi/*",),
    triggers=tuple(REPLACED_BY),
    rewrite=rewrite,
)

"""The plugin overwrites vLLM's functions at import, which would hide forge's versions.

A patch is known by what it overwrites, not by its name. It goes with its calls, and with the
helpers that nothing else uses, but only if forge knows all that they do.
"""

import ast
import re
from functools import partial

import libcst as cst

from forge import Context, Editor, Example, Transform, syntax

from .dead_code import call_statement, defined_name, with_dead_code
from .known import KNOWN_CODE, REPLACED_BY, overwrites

PATCHES = "vllm_gaudi/patches.py"
ENTRY_POINTS = "vllm_gaudi/__init__.py"
HOOKED = "vllm.plugins.load_general_plugins"


def rewrite(context: Context) -> None:
    entry_points = context.file(ENTRY_POINTS)
    for other in context.files(unless=lambda path: path == PATCHES):
        for node, name in overwrites(other):
            context.report(other.drift(node, f"a patch of {name} only in {PATCHES}"))
    if not context.exists(PATCHES):
        context.not_needed("this plugin has no patches.py, and overwrites none of these functions")
        return

    file = context.file(PATCHES)
    mended = {id for id, status in context.main.statuses.items() if status.fault_is_absent}
    gone: set[ast.stmt] = set()
    for node, name in overwrites(file):
        if REPLACED_BY[name] in mended:
            gone.add(_installer(file, node))
        else:
            reason = f"{REPLACED_BY[name]}, which replaces this patch, did not run"
            file.leave(node, reason, feature=f"the plugin's own {name}")
    if not gone:
        context.not_needed("patches.py overwrites nothing that forge has replaced")
        return
    gone = with_dead_code(file, gone, keep="apply")
    for definition in (statement for statement in file.tree.body if statement in gone):
        _expect_known(file, definition)
    late_calls = _add_idle_hook(file, gone)
    file.remove(*(s for s in gone if gone.isdisjoint(file.ancestors(s))), with_comments=True)
    file.remove_unused_imports()
    if ast.get_docstring(file.tree):
        retired = [name for name, id in REPLACED_BY.items() if id in mended]
        file.replace(syntax.find(file.tree.body[0], ast.Constant)[0], partial(_without, retired))
    removed = [f"{file.name}.{s.name}" for s in gone if isinstance(s, ast.FunctionDef)]
    _update_entry_points(entry_points, removed, late_calls)


def _installer(file: Editor, overwrite: ast.expr) -> ast.stmt:
    """The function that installs this patch; within `apply`, just the statement."""
    *_, outermost = (node for node in file.ancestors(overwrite) if isinstance(node, ast.stmt))
    if defined_name(outermost) != "apply":
        return outermost
    match statement := file.statement(overwrite):
        case ast.Assign([target], ast.Name()) if target is overwrite:
            return statement
    raise file.drift(statement, "a patch that is one plain assignment")


def _expect_known(file: Editor, definition: ast.stmt) -> None:
    expected = "a patch that does only what forge has replaced"
    if getattr(definition, "decorator_list", None):
        raise file.drift(definition, expected, "one with a decorator")
    file.recognise(definition, KNOWN_CODE, expected)


def _add_idle_hook(file: Editor, gone: set[ast.stmt]) -> list[str]:
    """The hook that defers patches is a patch of vLLM too. It goes once it serves none.

    Returns the patches of other libraries that it still ran.
    """
    apply = file.function("apply")
    if not file.find(f"{HOOKED} = $_", apply):
        return []
    saving, setting = file.one(f"$original = {HOOKED}", apply), file.one(f"{HOOKED} = $hook", apply)
    hook = file.function(f"apply.{ast.unparse(setting['hook'])}")
    functions = {defined_name(statement): statement for statement in file.tree.body}
    remaining = [statement for statement in syntax.effective(hook.body) if statement not in gone]
    original, *calls = (ast.unparse(statement).removesuffix("()") for statement in remaining)
    if original != ast.unparse(saving["original"]) or not functions.keys() >= set(calls):
        raise file.drift(hook, "a hook that calls the original, then one patch after another")
    if any(_reaches_vllm(file, functions[call]) for call in calls):
        reason = "it installs a patch of vLLM that has no replacement in this build"
        file.leave(hook, reason, feature="the plugin's remaining patches of vLLM")
        return []
    gone.update([hook, saving.node, setting.node])
    kept = {n.id for s in apply.body if s not in gone for n in syntax.find(s, ast.Name)}
    imports = (statement for statement in apply.body if isinstance(statement, ast.Import))
    gone.update(s for s in imports if all(_is_idle(alias, kept) for alias in s.names))
    return calls


def _is_idle(alias: ast.alias, used: set[str]) -> bool:
    """Any other import may be there for what it does."""
    return (
        alias.name in ("vllm.plugins", "vllm.distributed") and (alias.asname or "vllm") not in used
    )


def _update_entry_points(file: Editor, removed: list[str], late_calls: list[str]) -> None:
    file.remove(*(call_statement(file, use) for use in file.uses(*removed)), with_comments=True)
    if late_calls:
        # A general plugin runs when the hook did: in every process, once the platform is known.
        function = file.function("register_utils")
        for statement in (s for s in function.body if isinstance(s, ast.ImportFrom)):
            for module in (a.asname or a.name for a in statement.names if a.name == "patches"):
                for call in late_calls:
                    file.insert_after(statement, "$module.$call()", module=module, call=call)
                return
        raise file.drift(function, "an import of the patches module")


def _reaches_vllm(file: Editor, function: ast.stmt) -> bool:
    names = (file.resolve(name) or "" for name in syntax.find(function, ast.Name))
    imports = re.search(r"^ *(from|import) vllm\b", ast.unparse(function), re.MULTILINE)
    return bool(imports) or any(name.partition(".")[0] == "vllm" for name in names)


def _without(retired: list[str], docstring: cst.SimpleString) -> cst.SimpleString:
    """It has an item for each patch."""
    item = rf"(?m)^\* ``vllm\.[\w.]*\.({'|'.join(retired)})``.*\n(  .*\n)*(\r?\n)?"
    return docstring.with_changes(value=re.sub(item, "", docstring.value))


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

"""Remove the imports and log lines that edits have left useless, once all edits are known."""

import ast
import builtins
from collections.abc import Collection

from .draft import Draft, spliced
from .editor import Editor
from .names import Function
from .outcome import Outcome, Status
from .runtime import Runtime
from .syntax import find


def pruned(path: str, data: bytes, erased: Collection[str], runtime: Runtime) -> Draft:
    """`erased` has the words of the code that was taken away."""
    file = Editor(path, data, runtime)
    file.outcome = Outcome("", Status.APPLIED)
    file.remove(*_orphaned_log_lines(file, erased))
    file.drop_unused_imports(erased)
    file.draft.after = file.source.encode(spliced(file.text, file.draft.edits))
    return file.draft


def _orphaned_log_lines(file: Editor, erased: Collection[str]) -> list[ast.stmt]:
    """Those that show a variable which is no more."""
    gone = {*erased} - {*dir(builtins)}
    return [
        line
        for line in file.near(ast.Expr, "logger")
        if file.is_logged(line)
        and any(
            isinstance(it, ast.Name) and it.id in gone and _is_unset(file, it)
            for it in file.walk(line)
        )
    ]


def _is_unset(file: Editor, name: ast.Name) -> bool:
    """Nothing binds it, or its function only assigns it further down."""
    if not isinstance(scope := file.scope_of(name), Function):
        return scope is None
    uses = (it for it in find(scope, ast.Name) if it.id == name.id)
    lines = [it.lineno for it in uses if isinstance(it.ctx, ast.Store)]
    is_parameter = name.id in (it.arg for it in find(scope.args, ast.arg))
    return not is_parameter and min(lines, default=0) > name.lineno

"""The part of a changed file that is worth checking. The whole would cost more than the build."""

import ast
import re
from collections import Counter
from collections.abc import Collection

from ..rewrite.layout import Layout
from ..rewrite.module import Module
from ..rewrite.names import bindings
from ..rewrite.outline import outline


def excerpt(path: str, source: bytes, stock: bytes, words: Collection[str] = ()) -> Module:
    """The statements that changed or hold one of the words, and what binds the names they use."""
    needles = [word.encode() for word in words]

    def matters(code: bytes) -> bool:
        return code not in stock or any(needle in code for needle in needles)

    file = Layout(path, source).outlined_as(outline(source, matters, signatures=False))

    def kept(body: list[ast.stmt]) -> list[ast.stmt]:
        # With the line end above it, so that the end of a longer line does not pass for it.
        spans = (file.whole_lines(statement) for statement in body)
        codes = (file.text[max(start - 1, 0) : end] for start, end in spans)
        return [statement for statement, code in zip(body, codes, strict=True) if matters(code)]

    changed = kept(file.tree.body)
    for statement in changed:
        if isinstance(statement, ast.ClassDef):
            statement.body = kept(statement.body) or statement.body
    # Every word counts as a use, since an annotation may be a string.
    code = b" ".join(file.text[slice(*file.whole_lines(statement))] for statement in changed)
    used = set(re.findall(r"\w+", code.decode()))
    file.tree.body = [
        part for s in file.tree.body for part in ([s] if s in changed else _binding(s, used))
    ]
    return file


def lost_names(path: str, before: bytes, after: bytes) -> set[str]:
    """What the module no longer binds. That takes a lost line outside its functions."""
    old, new = (outline(source, lambda _: False, signatures=False) for source in (before, after))
    if not (Counter(old.splitlines()) - Counter(new.splitlines())).keys() - {b""}:
        return set()
    was, now = Module(path, before).outlined_as(old), Module(path, after).outlined_as(new)
    return was.bound_in(was.tree).keys() - now.bound_in(now.tree).keys()


def _binding(statement: ast.stmt, used: set[str]) -> list[ast.stmt]:
    """The least that binds these names as the statement does."""
    bound = bindings(ast.Module([statement], []), "", "").keys()
    if isinstance(statement, ast.Import | ast.ImportFrom):
        is_setting = "*" in bound or getattr(statement, "module", None) == "__future__"
        return [statement] if is_setting or bound & used else []
    targets: list[ast.expr] = [ast.Name(name, ast.Store()) for name in bound & used]
    stand_in = ast.copy_location(ast.Assign(targets, ast.Constant(None)), statement)
    return [ast.fix_missing_locations(stand_in)] if targets else []

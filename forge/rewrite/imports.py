"""What has to change in a module's imports."""

import ast
from collections.abc import Collection, Iterator, Mapping
from itertools import takewhile

import libcst as cst

from .module import Module
from .names import imported, qualified_imports, word_of

Import = ast.Import | ast.ImportFrom


def top_level(file: Module) -> list[Import]:
    return [statement for statement in file.tree.body if isinstance(statement, Import)]


def header(file: Module) -> list[ast.stmt]:
    """The docstring and the imports right below it."""
    docstring = file.tree.body[: ast.get_docstring(file.tree) is not None]
    below = file.tree.body[len(docstring) :]
    return [*docstring, *takewhile(lambda statement: isinstance(statement, Import), below)]


def existing(file: Module, qualified: str) -> tuple[Import, str] | None:
    """The module's own import of this, under a name that nothing else in the file takes."""
    for statement in top_level(file):
        for name, origin in imported(statement, file.package).items():
            if origin == qualified and _meanings(file, name) == {qualified}:
                return statement, name
    return None


def statement(qualified: str, name: str | None) -> cst.BaseStatement:
    """An import that binds the name; without one, the plain import of a module."""
    package, _, leaf = qualified.rpartition(".")
    asname = cst.AsName(cst.Name(name)) if name and name != leaf else None
    if not (package and name):
        return cst.SimpleStatementLine([cst.Import([cst.ImportAlias(dotted(qualified), asname)])])
    names = cst.ImportStar() if leaf == "*" else [cst.ImportAlias(cst.Name(leaf), asname)]
    return cst.SimpleStatementLine([cst.ImportFrom(dotted(package), names)])


def dotted(name: str) -> cst.Name | cst.Attribute:
    owner, _, leaf = name.rpartition(".")
    return cst.Attribute(dotted(owner), cst.Name(leaf)) if owner else cst.Name(leaf)


def moved(qualified: str, moves: Mapping[str, str | None]) -> str | None:
    """By the longest entry that is the name itself or a module above it."""
    keys = [old for old in moves if f"{qualified}.".startswith(f"{old}.")]
    if not keys:
        return qualified
    old = max(keys, key=len)
    return (new := moves[old]) and new + qualified.removeprefix(old)


def changes(
    file: Module, node: Import, moves: Mapping[str, str | None], orphans: Collection[str]
) -> dict[int, cst.BaseStatement | None]:
    """The names that leave this import, by position, each with the import that takes its place."""
    is_from = isinstance(node, ast.ImportFrom)
    # In a file that has moved, a relative import would mean something else.
    is_stranded = getattr(node, "level", 0) and file.has_moved
    leaving: dict[int, cst.BaseStatement | None] = {}
    for at, old in enumerate(qualified_imports(node, file.package)):
        alias = node.names[at]
        name = alias.asname or (alias.name if is_from or "." not in alias.name else None)
        new = None if (name or old.partition(".")[0]) in orphans else moved(old, moves)
        if new != old or is_stranded:
            leaving[at] = statement(new, name) if new else None
    return leaving


def without(node: cst.BaseSmallStatement, positions: Collection[int]) -> cst.BaseStatement:
    assert isinstance(node, cst.Import | cst.ImportFrom)
    assert not isinstance(node.names, cst.ImportStar)
    *kept, last = [alias for at, alias in enumerate(node.names) if at not in positions]
    names = [*kept, last.with_changes(comma=node.names[-1].comma)]
    return cst.SimpleStatementLine([node.with_changes(names=names)])


def unused(file: Module, among: Collection[str]) -> set[str]:
    """Those of these names that the module imports and does not use."""
    names = {name for node in top_level(file) for name in imported(node, file.package)}
    return {name for name in names.intersection(among) if not any(_uses(file, name))}


def has_name(file: Module, name: str) -> bool:
    """Whether any scope of the file binds or uses the name."""
    return any(isinstance(use, ast.Name) for use in file.mentions(name)) or bool(
        _meanings(file, name)
    )


def _uses(file: Module, name: str) -> Iterator[ast.expr]:
    """Also in `__all__`, and in annotations that are strings."""
    for node in file.each_near(ast.expr, name):
        is_text = isinstance(node, ast.Constant) and name in str(node.value)
        is_quoted = is_text and file.is_annotation(node)
        if is_quoted or (word_of(node) == name and not isinstance(node, ast.Attribute)):
            yield node


def _meanings(file: Module, name: str) -> set[str | None]:
    """What the file binds the name to, in any scope: an import's origin, or None."""
    found: set[str | None] = set()
    for node in file.near(ast.AST, name):
        match node:
            case ast.Import() | ast.ImportFrom() if name in imported(node, file.package):
                found.add(imported(node, file.package)[name])
            case ast.Name(id=bound, ctx=ast.Store() | ast.Del()) | ast.arg(arg=bound) if (
                bound == name
            ):
                found.add(None)
            case _ if getattr(node, "name", None) == name and not isinstance(node, ast.alias):
                found.add(None)
    return found

"""Where a plugin uses a name that is gone, or uses one wrongly."""

import ast
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from ..rewrite.meaning import digest
from ..rewrite.module import Located, Module
from ..rewrite.names import Function, import_origin
from ..rewrite.signatures import of_call
from . import fit, imports, objects, reach
from .mismatch import HIDDEN, UNHEEDED, Mismatch
from .pair import Pair, short


def misfits(
    pair: Pair, roots: Collection[str], supplied: Collection[str], scratch: Path
) -> list[Mismatch]:
    """`roots` are the modules and `module:function`s that the main distribution loads."""
    reached = reach.scopes(pair.index, [*roots], pair.companion.package)
    with objects.checking(pair, scratch) as of_objects:
        found = [it for file in pair.files for it in _by_name(pair, file, reached)]
        found += [(_mismatch(pair, file, *misfit), False) for file, misfit in of_objects()]
    # An import that always runs stops the server even where its feature is refused.
    return [
        replace(it, is_refused=it.feature in pair.refused and not always_runs)
        for it, always_runs in found
        if not (it.is_gone and it.key in map(short, supplied))
    ]


def _by_name(pair: Pair, file: Module, reached: set[str]) -> Iterator[tuple[Mismatch, bool]]:
    index, packages = pair.index, pair.packages
    scopes = (scope for scope in reached if scope.partition(":")[0] == file.name)
    certain = {statement for scope in scopes for statement in reach.body(file, scope)}
    for statement, name in imports.missing(file, index, packages):
        mismatch = _mismatch(pair, file, statement, name)
        yield replace(mismatch, names=_taken(file, statement, name)), statement in certain
    if pair.feature(file.path) in pair.refused:
        return
    for node, name in imports.missing_attributes(file, index, packages):
        yield _mismatch(pair, file, node, name), False
    for misfit in fit.misfits(file, index, packages):
        yield _mismatch(pair, file, *misfit), False


def _mismatch(pair: Pair, file: Module, node: Located, name: str, problem: str = "") -> Mismatch:
    """Its form is the plugin's code, where that stands, and what upstream's function takes."""
    around = [it.name for it in file.ancestors(node) if isinstance(it, ast.ClassDef | Function)]
    match node:
        case ast.FunctionDef(_, arguments):
            code = [arg.arg for arg in ast.walk(arguments) if isinstance(arg, ast.arg)]
        case ast.ClassDef(word):
            code = [word]
        case _:
            code = file.code(node).split()
    wanted = of_call(pair.index, name)
    taken = [*wanted.parameters] if wanted else []
    form = digest([file.name, *around, "".join(code), *taken])
    problem = problem or _effect(node)
    return Mismatch(
        name, file.path, node.lineno, problem, short(name), form, pair.feature(file.path)
    )


def _taken(file: Module, statement: imports.Import, missing: str) -> tuple[str, ...]:
    is_module = isinstance(statement, ast.ImportFrom) and (
        import_origin(statement, file.package) == missing
    )
    return tuple(alias.name for alias in statement.names) if is_module else ()


def _effect(node: Located) -> str:
    match node:
        case ast.Call(args=[_, _, _]):
            return HIDDEN
        case ast.Attribute(ctx=ast.Store()):
            return UNHEEDED
    return ""

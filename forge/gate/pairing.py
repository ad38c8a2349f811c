"""Check that a plugin fits the main distribution, both as they are forged."""

import ast
import configparser
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ..errors import ForgeError
from ..parallel import shared_map
from ..rewrite.index import Index, prefixes
from ..rewrite.lines import StockLines
from ..rewrite.module import Module
from ..rewrite.names import qualified_imports
from ..rewrite.outcome import Site
from ..target import Companion
from ..tree import Tree
from . import fit


@dataclass(frozen=True, order=True)
class Mismatch:
    missing: str
    file: str
    line: int
    is_fatal: bool
    """Whether the plugin's entry points or its worker reach the place."""
    problem: str = ""
    """What is wrong with a name that does exist."""


def mismatches(
    plugin: Tree, changes: Mapping[str, bytes], companion: Companion, main: Mapping[str, bytes]
) -> list[Mismatch]:
    sources = {**plugin.sources, **changes}
    index, ours = Index({**main, **sources}), Index(sources)
    theirs = {path.partition("/")[0] for path in main if "/" in path}
    reached = _reach(ours, [*_entry_points(plugin), *companion.reached_modules])
    stock_lines = StockLines(plugin.sources, changes)

    def check(modules: list[str]) -> list[Mismatch]:
        found = []
        for module in modules:
            file = Module(ours.paths[module], sources[ours.paths[module]])
            scopes = {module, *(scope for scope in reached if scope.startswith(f"{module}:"))}
            for scope in scopes:
                for statement in _body(file, scope):
                    for name in _missing(file, statement, index, theirs):
                        found.append(Mismatch(name, file.path, statement.lineno, scope in reached))
            known = companion.known_misfits.get(module, ())
            for node, name, problem in fit.misfits(file, index, theirs, known):
                found.append(Mismatch(name, file.path, node.lineno, module in reached, problem))
        return found

    # Neighbours ask after the same modules, so each process takes runs of them.
    modules = sorted(ours.paths)
    batches = [modules[at : at + 24] for at in range(0, len(modules), 24)]
    found = {mismatch for batch in shared_map(check, batches) for mismatch in batch}
    return sorted(replace(m, line=stock_lines.of(Site(m.file, m.line)).line) for m in found)


def _missing(file: Module, statement: ast.stmt, index: Index, packages: set[str]) -> Iterator[str]:
    for name in _imports(statement, file):
        module = name.rpartition(".")[0] if isinstance(statement, ast.ImportFrom) else name
        if name.partition(".")[0] in packages:
            if not index.is_module(module):
                yield module
            elif not index.imports(name):
                yield name


def _reach(index: Index, roots: list[str]) -> set[str]:
    """The modules and `module:function`s that always run once these roots are loaded."""
    reached: set[str] = set()
    pending = list(roots)
    while pending:
        scope = pending.pop()
        module, _, function = scope.partition(":")
        if scope in reached or module not in index.paths:
            continue
        reached.add(scope)
        pending += prefixes(module)
        file = index.file(module, f"def {function}") if function else index.file(module)
        for statement in _body(file, scope):
            pending += [prefix for name in _imports(statement, file) for prefix in prefixes(name)]
            match statement:
                case ast.Expr(ast.Call(func=called)) if qualified := file.resolve(called):
                    pending.append(":".join(qualified.rsplit(".", 1)))
    return reached


def _body(file: Module, scope: str) -> Iterator[ast.stmt]:
    body = file.tree.body
    if function := scope.partition(":")[2]:
        functions = (s for s in body if isinstance(s, ast.FunctionDef) and s.name == function)
        body = [statement for definition in functions for statement in definition.body]
    return _unconditional(body)


def _unconditional(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        yield statement
        if isinstance(statement, ast.ClassDef):
            yield from _unconditional(statement.body)


def _imports(statement: ast.stmt, file: Module) -> list[str]:
    is_import = isinstance(statement, ast.Import | ast.ImportFrom)
    return qualified_imports(statement, file.package) if is_import else []  # type: ignore[arg-type]


def _entry_points(plugin: Tree) -> list[str]:
    file = plugin.dist_info.get("entry_points.txt")
    groups = configparser.ConfigParser(delimiters="=", interpolation=None, strict=False)
    try:
        groups.read_string(file.read().decode() if file else "")
    except (configparser.Error, ValueError) as error:
        raise ForgeError(f"{plugin.origin} has a malformed entry_points.txt.") from error
    return [value.replace(" ", "") for group in groups.values() for value in group.values()]

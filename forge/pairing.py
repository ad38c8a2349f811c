"""Check, without running either, that a plugin's unconditional imports exist in the main tree."""

import ast
import configparser
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from .errors import ForgeError
from .rewrite.module import Module, module_name
from .rewrite.names import bindings, import_origin, statements
from .target import Companion, Distribution
from .tree import Tree


@dataclass(frozen=True, order=True)
class Mismatch:
    missing: str
    file: str
    line: int
    is_fatal: bool
    """Whether the plugin's entry points or its worker reach the import."""


class _Modules:
    def __init__(self, tree: Tree) -> None:
        self._sources = tree.sources
        self.paths = {module_name(path): path for path in tree.sources}
        self._importable = {prefix for name in self.paths for prefix in _prefixes(name)}
        self.parse = cache(self._parse)

    def _parse(self, name: str) -> Module:
        return Module(self.paths[name], self._sources[self.paths[name]])

    def __contains__(self, name: str) -> bool:
        return name in self._importable

    def offers(self, module: str, name: str, seen: frozenset[str] = frozenset()) -> bool:
        """Whether `from module import name` would work."""
        if name == "*" or f"{module}.{name}" in self:
            return True
        if module not in self.paths or module in seen:
            return False
        source, word = self._sources[self.paths[module]], re.escape(name.encode())
        if re.search(rb"\n(?:class|def) " + word + rb"[(:]", source):  # spares most parses
            return True
        file = self.parse(module)
        running = ast.Module([s for s in file.tree.body if not _is_for_type_checkers(s)], [])
        bound = bindings(running, file.name, file.package)
        if name in bound or ("__getattr__" in bound and re.search(rb"\b%b\b" % word, source)):
            return True
        stars = (s for s in statements(running) if isinstance(s, ast.ImportFrom))
        origins = (import_origin(s, file.package) for s in stars if s.names[0].name == "*")
        return any(self.offers(origin, name, seen | {module}) for origin in origins)


def mismatches(
    plugin: Tree, companion: Companion, main: Tree, distribution: Distribution
) -> list[Mismatch]:
    ours, theirs = _Modules(plugin), _Modules(main)
    reached = _reach(ours, [*_entry_points(plugin), *companion.reached_modules])
    found = set()
    for scope in reached | ours.paths.keys():
        file, body = _lookup(ours, scope)
        for statement in body:
            for module, name in _imports(statement, file):
                if module.partition(".")[0] != distribution.package:
                    continue
                if module not in theirs or (name and not theirs.offers(module, name)):
                    missing = f"{module}.{name}" if module in theirs else module
                    found.add(Mismatch(missing, file.path, statement.lineno, scope in reached))
    return sorted(found)


def _reach(modules: _Modules, roots: list[str]) -> set[str]:
    """The modules and `module:function`s that always run once these roots are loaded."""
    reached: set[str] = set()
    pending = list(roots)
    while pending:
        scope = pending.pop()
        module = scope.partition(":")[0]
        if scope in reached or module not in modules.paths:
            continue
        reached.add(scope)
        pending += _prefixes(module)
        file, body = _lookup(modules, scope)
        for statement in body:
            for origin, name in _imports(statement, file):
                pending += [*_prefixes(origin), f"{origin}.{name}"]
            match statement:
                case ast.Expr(ast.Call(func=called)) if qualified := file.resolve(called):
                    pending.append(":".join(qualified.rsplit(".", 1)))
    return reached


def _lookup(modules: _Modules, scope: str) -> tuple[Module, list[ast.stmt]]:
    module, _, function = scope.partition(":")
    file = modules.parse(module)
    body = file.tree.body
    if function:
        functions = (s for s in body if isinstance(s, ast.FunctionDef) and s.name == function)
        body = [statement for definition in functions for statement in definition.body]
    return file, list(_unconditional(body))


def _unconditional(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        yield statement
        if isinstance(statement, ast.ClassDef):
            yield from _unconditional(statement.body)


def _imports(statement: ast.stmt, file: Module) -> list[tuple[str, str]]:
    if isinstance(statement, ast.Import):
        return [(alias.name, "") for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        return [(import_origin(statement, file.package), alias.name) for alias in statement.names]
    return []


def _entry_points(plugin: Tree) -> list[str]:
    file = plugin.dist_info.get("entry_points.txt")
    groups = configparser.ConfigParser(delimiters="=", interpolation=None, strict=False)
    try:
        groups.read_string(file.read().decode() if file else "")
    except (configparser.Error, ValueError) as error:
        raise ForgeError(f"{plugin.origin} has a malformed entry_points.txt.") from error
    return [value.replace(" ", "") for group in groups.values() for value in group.values()]


def _is_for_type_checkers(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.If) or statement.orelse:
        return False
    return ast.unparse(statement.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING")


def _prefixes(module: str) -> list[str]:
    parts = module.split(".")
    return [".".join(parts[: at + 1]) for at in range(len(parts))]

"""What always runs when a plugin is loaded."""

import ast
import configparser
from collections.abc import Iterator

from ..errors import ForgeError
from ..rewrite.index import Index, prefixes
from ..rewrite.module import Module
from ..rewrite.names import qualified_imports
from ..tree import Tree


def entry_points(plugin: Tree) -> list[str]:
    file = plugin.dist_info.get("entry_points.txt")
    groups = configparser.ConfigParser(delimiters="=", interpolation=None, strict=False)
    try:
        groups.read_string(file.read().decode() if file else "")
    except (configparser.Error, ValueError) as error:
        raise ForgeError(f"{plugin.origin} has a malformed entry_points.txt.") from error
    return [value.replace(" ", "") for group in groups.values() for value in group.values()]


def scopes(index: Index, roots: list[str], package: str) -> set[str]:
    """The modules and `module:function`s that always run once these roots are loaded."""
    reached: set[str] = set()
    pending = list(roots)
    while pending:
        scope = pending.pop()
        module, _, function = scope.partition(":")
        if scope in reached or module not in index.paths or prefixes(module)[0] != package:
            continue
        reached.add(scope)
        pending += prefixes(module)
        file = index.file(module, f"def {function}") if function else index.file(module)
        for statement in body(file, scope):
            match statement:
                case ast.Import() | ast.ImportFrom():
                    names = qualified_imports(statement, file.package)
                    pending += [prefix for name in names for prefix in prefixes(name)]
                case ast.Expr(ast.Call(func=called)) if qualified := file.resolve(called):
                    pending.append(":".join(qualified.rsplit(".", 1)))
    return reached


def body(file: Module, scope: str) -> Iterator[ast.stmt]:
    """The statements that run whenever the scope does."""
    statements = file.tree.body
    if function := scope.partition(":")[2]:
        functions = (s for s in statements if isinstance(s, ast.FunctionDef) and s.name == function)
        statements = [statement for definition in functions for statement in definition.body]
    return _unconditional(statements)


def _unconditional(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in statements:
        yield statement
        if isinstance(statement, ast.ClassDef):
            yield from _unconditional(statement.body)

"""Resolve a name to what it was imported as, scope by scope."""

import ast
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef
Scope = ast.Module | ast.ClassDef | Function | ast.Lambda
# A qualified name, the expression that a name was assigned, or None for anything else.
Binding = str | ast.expr | None


def statements(scope: ast.AST) -> Iterator[ast.stmt]:
    """Every statement that runs in this scope, in order."""
    for block in ("body", "handlers", "cases", "orelse", "finalbody"):
        for child in getattr(scope, block, ()):
            if isinstance(child, ast.stmt):
                yield child
            if not isinstance(child, ast.ClassDef | Function):
                yield from statements(child)


def imported(statement: ast.Import | ast.ImportFrom, package: str) -> dict[str, str]:
    """The names that an import binds, each with its qualified name."""
    if isinstance(statement, ast.ImportFrom):
        origin = import_origin(statement, package)
        return {alias.asname or alias.name: f"{origin}.{alias.name}" for alias in statement.names}
    names = {}
    for alias in statement.names:
        root = alias.name.partition(".")[0]
        names[alias.asname or root] = alias.name if alias.asname else root
    return names


def qualified_imports(statement: ast.Import | ast.ImportFrom, package: str) -> list[str]:
    is_from = isinstance(statement, ast.ImportFrom)
    origin = f"{import_origin(statement, package)}." if is_from else ""  # type: ignore[arg-type]
    return [origin + alias.name for alias in statement.names]


def import_origin(statement: ast.ImportFrom, package: str) -> str:
    parts = package.rsplit(".", statement.level - 1)[:1] if statement.level else []
    return ".".join(filter(None, [*parts, statement.module]))


def word_of(node: ast.AST) -> str | None:
    match node:
        case ast.Name(word) | ast.Attribute(attr=word) | ast.Constant(str(word)):
            return word
    return None


def loaded_module(node: ast.expr) -> str | None:
    """The module that a call imports by name, at once or on first use."""
    match node:
        case ast.Call(ast.Name(loader) | ast.Attribute(attr=loader), [*_, ast.Constant(str(name))]):
            return name if loader in ("import_module", "LazyLoader") else None
    return None


def bindings(scope: Scope, module: str, package: str) -> dict[str, Binding]:
    bound: dict[str, Binding] = {}
    if isinstance(scope, Function | ast.Lambda):
        bound = {arg.arg: None for arg in ast.walk(scope.args) if isinstance(arg, ast.arg)}
    if isinstance(scope, ast.Lambda):
        return bound
    imports: dict[str, str] = {}
    outer: list[str] = []
    for statement in statements(scope):
        match statement:
            case ast.Import() | ast.ImportFrom():
                imports = imported(statement, package) | imports
            case ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef():
                at_top = isinstance(scope, ast.Module)
                bound[statement.name] = f"{module}.{statement.name}" if at_top else None
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=value)
            ):
                bound[name] = None if name in bound else value
            case ast.Global(names) | ast.Nonlocal(names):
                outer += names
            case ast.Try(handlers=handlers):
                bound.update({handler.name: None for handler in handlers if handler.name})
            case _:
                bound.update(dict.fromkeys(_stored_names(statement)))
    # An import wins over its fall-back, as in `except ImportError: torch = None`.
    return {name: value for name, value in (bound | imports).items() if name not in outer}


def walruses(scope: Scope) -> Iterator[ast.NamedExpr]:
    pending = list(ast.iter_child_nodes(scope))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.NamedExpr):
            yield node
        if not isinstance(node, Scope):
            pending += ast.iter_child_nodes(node)


def loop_of(outer: ast.AST, name: str) -> ast.comprehension | ast.For | None:
    """The loop of this statement or comprehension that has that name as a variable."""
    loops = [outer] if isinstance(outer, ast.For) else getattr(outer, "generators", ())
    return next((loop for loop in loops if name in _stored_names(loop)), None)


def _stored_names(statement: ast.AST) -> Iterator[str]:
    targets = [*getattr(statement, "targets", ()), getattr(statement, "target", None)]
    targets += [item.optional_vars for item in getattr(statement, "items", ())]
    for target in filter(None, targets):
        for node in ast.walk(target):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                yield node.id

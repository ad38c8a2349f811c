"""Tell code that does something from code that only looks or logs."""

import ast
from collections.abc import Iterable

from .names import word_of

_LEVELS = {"debug", "info", "warning", "warn", "error", "exception", "critical", "log"}
_LOGGERS = {"logger", "_logger", "log", "LOG", "LOGGER", "logging", "getLogger", "init_logger"}
CONSUMERS = {"all", "any", "list", "max", "min", "set", "sorted", "sum", "tuple"}
# Functions and methods that only look, whatever they are called on.
_READERS = (
    CONSUMERS
    | _LOGGERS
    | {
        *("bool", "float", "getattr", "hasattr", "id", "int", "isinstance", "len", "repr", "str"),
        *("type", "count", "format", "get", "items", "join", "keys", "values", "isEnabledFor"),
        *("dim", "is_contiguous", "item", "numel", "size", "stride", "tolist"),
    }
)


def is_pure(node: ast.AST) -> bool:
    """Whether evaluating it is known to change nothing."""
    return not any(
        isinstance(part, ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom)
        or (isinstance(part, ast.Call) and word_of(part.func) not in _READERS)
        for part in ast.walk(node)
    )


def is_inert(statement: ast.stmt) -> bool:
    """Whether it is only a docstring, an annotation, `pass` or logging."""
    match statement:
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
            return True
        case ast.Expr(ast.Call(ast.Attribute(owner, level), args, keywords)):
            is_logger = word_of(getattr(owner, "func", owner)) in _LOGGERS
            is_logging = is_logger and level.removesuffix("_once") in _LEVELS
            return is_logging and all(map(is_pure, [owner, *args, *keywords]))
        case ast.If(test, body, orelse):
            return all(map(is_inert, [*body, *orelse])) and is_pure(test)
    return False


def effective(statements: Iterable[ast.stmt]) -> list[ast.stmt]:
    return [statement for statement in statements if not is_inert(statement)]

"""Tell code that does something from code that only looks or logs."""

import ast
import re
from collections.abc import Iterable

from .names import word_of

_LEVELS = {"debug", "info", "warning", "warn", "error", "exception", "critical", "log"}
_LOGGERS = {"logger", "_logger", "log", "LOG", "LOGGER", "logging", "getLogger", "init_logger"}
_EFFECTS = ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom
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
# A log line may call what it likes, unless the name says that this changes something.
_CHANGERS = re.compile(
    r"_?(add|advance|alloc\w*|append|clear|consume|discard|evict|extend|flush|free|insert|load|next"
    r"|pop\w*|push|put|read|remove|reset|send|set\w*|sort|step|take|update|write)(_\w*)?|\w*[a-z]_"
)


def is_pure(node: ast.AST) -> bool:
    """Whether evaluating it is known to change nothing."""
    return not any(
        isinstance(part, _EFFECTS)
        or (isinstance(part, ast.Call) and word_of(part.func) not in _READERS)
        for part in ast.walk(node)
    )


def is_inert(statement: ast.stmt) -> bool:
    """Whether it is only a docstring, an annotation, `pass`, or logging and what leads to that."""
    match statement:
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
            return True
        case ast.Expr(ast.Call(ast.Attribute(owner, level), args, keywords)):
            is_logger = word_of(getattr(owner, "func", owner)) in _LOGGERS
            is_logging = is_logger and level.removesuffix("_once") in _LEVELS
            return is_logging and not any(map(_changes, [owner, *args, *keywords]))
        case ast.If(test, body, orelse):
            return all(map(is_inert, [*body, *orelse])) and is_pure(test)
        case ast.For(_, items, body, []):
            return all(map(is_inert, body)) and not _changes(items)
    return False


def _changes(node: ast.AST) -> bool:
    return any(
        isinstance(part, _EFFECTS)
        or (isinstance(part, ast.Call) and _CHANGERS.fullmatch(word_of(part.func) or ""))
        for part in ast.walk(node)
    )


def effective(statements: Iterable[ast.stmt]) -> list[ast.stmt]:
    return [statement for statement in statements if not is_inert(statement)]

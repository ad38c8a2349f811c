"""Code that never runs, or that is ready for a name to be missing."""

import ast
from itertools import pairwise

from ..rewrite.module import Module
from ..rewrite.names import Function, word_of


def is_guarded(file: Module, node: ast.AST, *errors: str) -> bool:
    """Whether only type checkers see the node, or one of these errors in it is swallowed."""
    is_deferred = False
    for inner, outer in pairwise([node, *file.ancestors(node)]):
        # A `try` around a definition is over by the time that the function is called.
        is_deferred = is_deferred or isinstance(outer, Function)
        match outer:
            case ast.If(test, body) if inner in body and word_of(test) == "TYPE_CHECKING":
                return True
            case ast.Try(body, handlers) if inner in body and not is_deferred:
                if any(_swallows(handler, errors) for handler in handlers):
                    return True
            case ast.With(items) if not is_deferred:
                if any(_suppresses(item.context_expr, errors) for item in items):
                    return True
    return False


def is_tried(file: Module, call: ast.Call) -> bool:
    """Whether the code is ready for the call not to bind."""
    return any(
        "TypeError" in ast.unparse(handler.type)
        for outer in file.ancestors(call)
        for handler in getattr(outer, "handlers", ())
        if handler.type
    )


def is_asked_for(file: Module, node: ast.AST, name: str) -> bool:
    """Whether the code around the node tests for this attribute with `hasattr`."""
    scope = next((outer for outer in file.ancestors(node) if isinstance(outer, Function)), None)
    return any(
        word_of(call.func) == "hasattr" and name in map(word_of, call.args[1:])
        for call in file.near(ast.Call, "hasattr(")
        if scope is None or scope in file.ancestors(call)
    )


def _swallows(handler: ast.ExceptHandler, errors: tuple[str, ...]) -> bool:
    is_caught = handler.type is None or _names_one(handler.type, errors)
    return is_caught and not isinstance(handler.body[-1], ast.Raise)


def _suppresses(manager: ast.expr, errors: tuple[str, ...]) -> bool:
    is_suppress = isinstance(manager, ast.Call) and word_of(manager.func) == "suppress"
    return is_suppress and _names_one(manager, errors)


def _names_one(node: ast.expr, errors: tuple[str, ...]) -> bool:
    return any(word_of(part) in (*errors, "Exception", "BaseException") for part in ast.walk(node))

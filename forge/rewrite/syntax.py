"""Small questions about syntax trees that many transforms ask."""

import ast
from typing import TypeVar

from .effects import effective, is_inert, is_pure
from .names import word_of

__all__ = [
    "body",
    "effective",
    "find",
    "is_inert",
    "is_pure",
    "parameters",
    "word_of",
]

Node = TypeVar("Node", bound=ast.AST)


def find(root: ast.AST, kind: type[Node]) -> list[Node]:
    """Every node of a kind under this one, itself included, in source order."""
    nodes = [node for node in ast.walk(root) if isinstance(node, kind)]
    return sorted(nodes, key=lambda n: (getattr(n, "lineno", 0), getattr(n, "col_offset", 0)))


def body(function: ast.FunctionDef) -> list[ast.stmt]:
    """A function's statements without its docstring."""
    return function.body[ast.get_docstring(function) is not None :]


def parameters(function: ast.FunctionDef | ast.AsyncFunctionDef) -> list[str]:
    arguments = function.args
    return [arg.arg for arg in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)]

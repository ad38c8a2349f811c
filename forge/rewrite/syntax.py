"""Small questions about syntax trees that many transforms ask."""

import ast
import hashlib
from collections.abc import Iterable
from typing import TypeVar

from .effects import effective, is_inert, is_pure
from .names import word_of

__all__ = [
    "body",
    "effective",
    "find",
    "fingerprint",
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


def fingerprint(function: ast.FunctionDef) -> str:
    """The strict digest of forge 0.1.0, which only comments, docstring and layout don't change."""
    return digest([*parameters(function), *map(_canonical, body(function))])


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:12]


def _canonical(node: object) -> str:
    # `ast.dump` and `ast.unparse` both differ between Python versions; this does not.
    if isinstance(node, ast.AST):
        fields = [(name, value) for name, value in ast.iter_fields(node) if value not in (None, [])]
        return f"{type(node).__name__}({','.join(f'{n}={_canonical(v)}' for n, v in fields)})"
    if isinstance(node, list):
        return f"[{','.join(map(_canonical, node))}]"
    return ascii(node)

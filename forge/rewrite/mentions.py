"""Tell a word that only talks about something from one that may reach it."""

import ast

from .module import Module
from .names import word_of

_BY_NAME = {"getattr", "setattr", "attrgetter", "methodcaller", "object"}


def is_prose(file: Module, node: ast.expr) -> bool:
    """An annotation, logging, `__all__`, or a string that serves as a label."""
    if file.is_annotation(node) or (file.is_logged(node) and not file.call_of(node)):
        return True
    match node, file.parent(node):
        case ast.Constant(), ast.Call(func):
            return word_of(func) not in _BY_NAME
        case ast.Constant(), ast.keyword() | ast.Compare():
            return True
        case ast.Constant(), ast.Dict(keys):
            return node in keys
    statement = file.statement(node)
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", node)]
    return word_of(targets[0]) == "__all__"

"""Conditions. They read vLLM's and the plugin's source, never a version."""

import ast

from forge import Context, syntax

from .places import Place
from .recipe import Condition


def has(name: object) -> Condition:
    """A module, or a name in a module or a class. A `Place` stands for its qualified name."""
    return lambda context: context.has(str(name))


def lost(owner: str, member: str) -> Condition:
    """The owner is there, so that a module which has moved does not pass for a lost member."""
    return lambda context: context.has(owner) and not context.has(f"{owner}.{member}")


def takes(function: object, parameter: str) -> Condition:
    def condition(context: Context) -> bool:
        signature = context.signature(str(function))
        return signature is not None and parameter in signature.parameters

    return condition


def lacks(function: Place, parameter: str) -> Condition:
    """Whether the plugin's function would refuse that keyword."""

    def condition(context: Context) -> bool:
        _, it = function.open(context)
        assert isinstance(it, ast.FunctionDef)
        return not (it.args.kwarg or parameter in syntax.parameters(it))

    return condition

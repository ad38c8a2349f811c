"""What is left of code once some of its tests are known to come out one way."""

import ast
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Decider = Callable[[ast.expr], bool | None]
"""The value of a simple test, or None if it may be either."""
Item = TypeVar("Item")


def truth(test: ast.expr, decide: Decider) -> bool | None:
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            inner = truth(operand, decide)
            return None if inner is None else not inner
        case ast.BoolOp(operator, operands):
            deciding, values = isinstance(operator, ast.Or), [truth(it, decide) for it in operands]
            return deciding if deciding in values else None if None in values else not deciding
    return decide(test)


def reduced(node: ast.BoolOp | ast.IfExp, decide: Decider) -> ast.expr:
    """The expression without the parts that no longer matter; itself if it has none."""
    if isinstance(node, ast.IfExp):
        value = truth(node.test, decide)
        return node if value is None else node.body if value else node.orelse
    if (value := truth(node, decide)) is not None:
        return ast.Constant(value)
    rest = [operand for operand in node.values if truth(operand, decide) is None]
    return node if rest == node.values else ast.BoolOp(node.op, rest) if rest[1:] else rest[0]


def taken(block: Iterable[Item], decide: Decider) -> Iterator[Item | ast.stmt]:
    """The statements, with each decided `if` replaced by the branch that runs."""
    for item in block:
        if isinstance(item, ast.If) and (value := truth(item.test, decide)) is not None:
            branch = [*taken(item.body if value else item.orelse, decide)]
            yield from branch
            if any(isinstance(it, ast.Return | ast.Raise) for it in branch):
                return
        else:
            yield item


def running(root: ast.AST, decide: Decider) -> Iterator[ast.AST]:
    """Every node under this one that is left, in source order."""
    if isinstance(root, ast.BoolOp | ast.IfExp) and (rest := reduced(root, decide)) is not root:
        yield from running(rest, decide)
        return
    yield root
    for _, value in ast.iter_fields(root):
        for child in taken(value if isinstance(value, list) else [value], decide):
            if isinstance(child, ast.AST):
                yield from running(child, decide)

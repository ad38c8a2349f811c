"""When an expression needs parentheses to keep its meaning in a new place."""

import ast
from enum import IntEnum, auto

import libcst as cst


class Level(IntEnum):
    """From what binds most loosely. Arithmetic is one level, so it gets more than it needs."""

    BRACKETED = auto()
    TEST = auto()
    OR = auto()
    AND = auto()
    NOT = auto()
    COMPARISON = auto()
    ARITHMETIC = auto()
    NUMBER = auto()
    ATOM = auto()


_TAKE_ANY_TEST = (
    *(ast.stmt, ast.Expression, ast.keyword, ast.withitem, ast.arguments, ast.arg),
    *(ast.ExceptHandler, ast.match_case, ast.List, ast.Tuple, ast.Set, ast.Lambda, ast.NamedExpr),
)


def required(parent: ast.AST, child: ast.AST) -> Level:
    """How tightly something must bind to stand in the child's place."""
    match parent:
        case ast.Call(func=owner) | ast.Subscript(value=owner):
            return Level.ATOM if child is owner else Level.TEST
        case ast.Dict(keys=keys, values=values):
            is_spread = any(k is None and v is child for k, v in zip(keys, values, strict=True))
            return Level.ARITHMETIC if is_spread else Level.TEST
        case ast.BoolOp(operator):
            return Level.AND if isinstance(operator, ast.Or) else Level.NOT
        case ast.UnaryOp(ast.Not()):
            return Level.NOT
        case ast.Compare():
            return Level.ARITHMETIC
        case ast.BinOp() | ast.UnaryOp():
            return Level.NUMBER
        case ast.IfExp() | ast.comprehension() | ast.Slice():
            return Level.OR
        case ast.GeneratorExp() | ast.ListComp() | ast.SetComp() | ast.DictComp():
            return Level.TEST
    return Level.TEST if isinstance(parent, _TAKE_ANY_TEST) else Level.ATOM


def fitted(node: cst.BaseExpression, level: Level) -> cst.BaseExpression:
    return node if node.lpar or _level(node) >= level else in_parentheses(node)


def in_parentheses(node: cst.BaseExpression) -> cst.BaseExpression:
    return node.with_changes(
        lpar=[cst.LeftParen(), *node.lpar], rpar=[*node.rpar, cst.RightParen()]
    )


def breaks_line(code: str) -> bool:
    """Whether the expression's text is right only between brackets."""
    if "\n" not in code and "\r" not in code:
        return False
    try:
        ast.parse(code, mode="eval")
    except SyntaxError:
        return True
    return False


def _level(node: cst.BaseExpression) -> Level:
    match node:
        case cst.Tuple() | cst.NamedExpr() | cst.Yield() | cst.GeneratorExp():
            return Level.BRACKETED
        case cst.Lambda() | cst.IfExp():
            return Level.TEST
        case cst.BooleanOperation(operator=operator):
            return Level.OR if isinstance(operator, cst.Or) else Level.AND
        case cst.UnaryOperation(operator=cst.Not()):
            return Level.NOT
        case cst.Comparison():
            return Level.COMPARISON
        case cst.BinaryOperation() | cst.UnaryOperation() | cst.Await():
            return Level.ARITHMETIC
    return Level.NUMBER if isinstance(node, cst.BaseNumber) else Level.ATOM

"""Tell whether a condition keeps Gaudi away from a piece of code."""

import ast
import re

from forge import Editor

_OTHER_HARDWARE = re.compile(
    r"\b(is_(cuda|cuda_alike|rocm|xpu)|_cuda_\w+|cuda\.is_available|has_device_capability"
    r"|is_device_capability\w*|HAS_TRITON)$"
)
_OTHER_PLATFORM = re.compile(r"platform\.is_(cpu|tpu|zen_cpu)$|^rocm_aiter_ops\.is_\w*enabled$")
_GAUDI = re.compile(r"\bis_hpu$")
_EXITS = (ast.Return, ast.Raise, ast.Continue)


def is_guarded(file: Editor, node: ast.AST) -> bool:
    """Whether the node's own function or module runs it only on other hardware."""
    inner = node
    for outer in file.ancestors(node):
        if any(_excludes_gaudi(test, truth) for test, truth in _conditions(outer, inner)):
            return True
        inner = outer
    return False


def on_gaudi(test: ast.expr) -> bool | None:
    """What a question about the hardware comes to there; None for any other test."""
    asked = test.func if isinstance(test, ast.Call) else test
    if not isinstance(asked, ast.Name | ast.Attribute):
        return None
    name = ast.unparse(asked)
    if _OTHER_HARDWARE.search(name) or _OTHER_PLATFORM.search(name):
        return False
    return True if name.endswith(("platform.is_out_of_tree", ".is_hpu")) else None


def _conditions(outer: ast.AST, inner: ast.AST) -> list[tuple[ast.expr, bool]]:
    """The tests that `outer` has made by the time it runs `inner`, with how each came out."""
    known: list[tuple[ast.expr, bool]] = []
    if isinstance(outer, ast.BoolOp):
        earlier = outer.values[: outer.values.index(inner)]  # type: ignore[arg-type]
        return [(test, isinstance(outer.op, ast.And)) for test in earlier]
    if isinstance(outer, ast.IfExp) and inner is not outer.test:
        return [(outer.test, inner is outer.body)]
    if isinstance(outer, ast.If) and inner is not outer.test:
        known.append((outer.test, inner in outer.body))
    for _, block in ast.iter_fields(outer):
        if isinstance(block, list) and inner in block:
            for statement in block[: block.index(inner)]:
                if isinstance(statement, ast.Assert):
                    known.append((statement.test, True))
                elif isinstance(statement, ast.If) and isinstance(statement.body[-1], _EXITS):
                    known.append((statement.test, False))
    return known


def _excludes_gaudi(test: ast.expr, truth: bool) -> bool:
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            return _excludes_gaudi(operand, not truth)
        case ast.BoolOp(operator, values):
            all_known = isinstance(operator, ast.And) == truth
            return (any if all_known else all)(_excludes_gaudi(value, truth) for value in values)
        case ast.Compare(left, [ast.Is() | ast.IsNot() as operator], [ast.Constant(None)]):
            return _excludes_gaudi(left, truth == isinstance(operator, ast.IsNot))
        case ast.Compare(_, [ast.Eq() | ast.NotEq() as operator], [ast.Constant("cuda")]):
            return truth == isinstance(operator, ast.Eq)
        case ast.Call(func=asked):
            return _excludes_gaudi(asked, truth)
        case ast.Name() | ast.Attribute():
            return bool((_OTHER_HARDWARE if truth else _GAUDI).search(ast.unparse(test)))
    return False

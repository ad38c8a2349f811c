"""LibCST on small fragments. On whole files it takes minutes and does not keep every byte."""

from collections.abc import Callable
from textwrap import dedent
from typing import Any

import libcst as cst

# New code, or a function from the old LibCST node to the new one.
Change = str | Callable[[Any], cst.CSTNode]

_BINDS_TIGHTLY = (cst.Name, cst.Attribute, cst.Call, cst.Subscript, cst.BaseString, cst.BaseNumber)


def changed_expression(old: str, change: Change, newline: str, *, is_operand: bool) -> str:
    # The brackets let a fragment span lines, as it may inside its statement.
    module = _parse(f"[{change if isinstance(change, str) else old}]", newline)
    line = cst.ensure_type(module.body[0], cst.SimpleStatementLine)
    brackets = cst.ensure_type(cst.ensure_type(line.body[0], cst.Expr).value, cst.List)
    (element,) = brackets.elements
    node = element.value if isinstance(change, str) else change(element.value)
    if is_operand and not isinstance(node, _BINDS_TIGHTLY) and not getattr(node, "lpar", ()):
        node = node.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
    return module.code_for_node(node)


def changed_statement(old: str, change: Change, newline: str) -> str:
    module = _parse(change if isinstance(change, str) else old, newline)
    (statement,) = cst.ensure_type(module.body[0], cst.SimpleStatementLine).body
    return module.code_for_node(statement if isinstance(change, str) else change(statement))


def as_lines(code: str, indent: str, step: str, newline: str) -> str:
    """New statements, laid out like the file. Multi-line strings keep their contents."""
    module = cst.parse_module(dedent(code).removeprefix("\n").rstrip() + "\n")
    styled = module.with_changes(default_indent=step, default_newline=newline)
    if not indent:
        return styled.code
    first, *rest = module.body
    block = cst.IndentedBlock(
        [first.with_changes(leading_lines=module.header), *rest], indent=indent
    )
    return styled.code_for_node(block).removeprefix(newline)


def as_one_line(code: str) -> str | None:
    """New statements joined by semicolons, or None where one of them has a block."""
    module = cst.parse_module(dedent(code))
    lines = [line for line in module.body if isinstance(line, cst.SimpleStatementLine)]
    if len(lines) < len(module.body):
        return None
    return "; ".join(module.code_for_node(small) for line in lines for small in line.body)


def without_aliases(statement: cst.Import | cst.ImportFrom, positions: set[int]) -> cst.CSTNode:
    assert not isinstance(statement.names, cst.ImportStar)
    *kept, last = [alias for at, alias in enumerate(statement.names) if at not in positions]
    last = last.with_changes(comma=statement.names[-1].comma)
    return statement.with_changes(names=[*kept, last])


def _parse(code: str, newline: str) -> cst.Module:
    return cst.parse_module(code + newline, cst.PartialParserConfig(default_newline=newline))

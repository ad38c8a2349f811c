"""New code from a template: LibCST parses it, and nodes take the places of its variables."""

import ast
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import libcst as cst

from .fragments import Style
from .precedence import Level, breaks_line, fitted, in_parentheses, required
from .variables import Variable, marked

# The nodes that a variable stands for: expressions, arguments or statements.
Lookup = Callable[[str], Sequence[cst.CSTNode]]


def expression(template: str, lookup: Lookup) -> cst.BaseExpression:
    tree, variables, levels = _parse(template, as_expression=True)
    return _as_expression(tree.visit(_Filling(variables, levels, lookup)))


def statements(template: str, lookup: Lookup) -> Sequence[cst.BaseStatement]:
    tree, variables, levels = _parse(template, as_expression=False)
    module = cst.ensure_type(tree.visit(_Filling(variables, levels, lookup)), cst.Module)
    comments: Any = module.footer if module.body else [*module.header, *module.footer]
    return [*module.body, *(line for line in comments if line.comment)]


def is_expression(template: str) -> bool:
    try:
        ast.parse(f"({marked(template)[0]})")
    except SyntaxError:
        return False
    return True


def annotated(
    body: Sequence[cst.BaseStatement], target: str, annotation: cst.BaseExpression
) -> Sequence[cst.BaseStatement]:
    """Give the first assignment to this target its annotation back. It may make a field."""
    for at, line in enumerate(body):
        match line:
            case cst.SimpleStatementLine(body=[cst.Assign(targets=[to], value=value)]):
                if Style().code(to.target) == target:
                    new = cst.AnnAssign(to.target, cst.Annotation(annotation), value)
                    return [*body[:at], line.with_changes(body=[new]), *body[at + 1 :]]
    return body


@cache
def _parse(
    template: str, *, as_expression: bool
) -> tuple[cst.CSTNode, dict[str, Variable], dict[str, Level]]:
    code, variables = marked(template)
    levels = {
        child.id: required(parent, child)
        for parent in ast.walk(ast.parse(f"({code})" if as_expression else code, "<template>"))
        for child in ast.iter_child_nodes(parent)
        if isinstance(child, ast.Name)
    }
    if as_expression:
        return Style().parse_expression(code), variables, levels
    module = cst.parse_module(code + "\n")
    if module.header and module.body:  # the comments above the first statement are its own
        first, *rest = module.body
        module = module.with_changes(body=[first.with_changes(leading_lines=module.header), *rest])
    return module, variables, levels


class _Filling(cst.CSTTransformer):
    def __init__(self, variables: dict[str, Variable], levels: dict[str, Level], lookup: Lookup):
        self._variables, self._levels, self._lookup = variables, levels, lookup

    def on_visit(self, node: cst.CSTNode) -> bool:
        return not self._is_slot(node)

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        if marker := self._is_slot(original_node):
            nodes = self._lookup(self._variables[marker].name)
            if isinstance(original_node, cst.SimpleStatementLine):
                return cst.FlattenSentinel(map(_as_statement, nodes))
            return cst.FlattenSentinel(_as_item(node, original_node) for node in nodes)
        if isinstance(original_node, cst.Name) and original_node.value in self._variables:
            name = self._variables[original_node.value].name
            if len(nodes := self._lookup(name)) != 1:
                raise ValueError(f"${name} has {len(nodes)} values, and its place takes one.")
            (node,) = nodes
            filled = _placed(node, self._levels.get(original_node.value, Level.ATOM))
            return in_parentheses(filled) if original_node.lpar and not filled.lpar else filled
        return updated_node

    def _is_slot(self, node: cst.CSTNode) -> str | None:
        """The marker of a variable that is a whole statement, or a run of items."""
        match node:
            case cst.SimpleStatementLine(body=[cst.Expr(value=cst.Name(value=marker))]):
                return marker if marker in self._variables else None
            case cst.Arg(value=cst.Name(value=marker)) | cst.Element(value=cst.Name(value=marker)):
                is_many = marker in self._variables and self._variables[marker].is_many
                return marker if is_many else None
        return None


def _as_expression(node: object) -> cst.BaseExpression:
    if not isinstance(node, cst.BaseExpression):
        raise TypeError(f"A {type(node).__name__} cannot stand where a template has an expression.")
    return node


def _placed(node: cst.CSTNode, level: Level) -> cst.BaseExpression:
    value = _as_expression(node)
    return in_parentheses(value) if breaks_line(Style().code(value)) else fitted(value, level)


def _as_statement(node: cst.CSTNode) -> cst.CSTNode:
    if isinstance(node, cst.BaseExpression):
        node = cst.Expr(_placed(node, Level.TEST))
    return cst.SimpleStatementLine([node]) if isinstance(node, cst.BaseSmallStatement) else node


def _as_item(node: cst.CSTNode, like: cst.Arg | cst.Element) -> cst.CSTNode:
    if not isinstance(node, cst.Arg):
        return like.with_changes(value=_placed(node, Level.TEST))
    if isinstance(like, cst.Arg):
        return node.with_changes(comma=like.comma)
    if node.star != "*":
        raise ValueError("A keyword argument cannot be an element of a list.")
    return cst.StarredElement(_placed(node.value, Level.ATOM), comma=like.comma)

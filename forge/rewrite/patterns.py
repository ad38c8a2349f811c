"""Find code by a pattern: Python with `$variables`, whose dotted names are resolved."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from .effects import is_inert
from .module import Located, Module
from .names import Function, word_of
from .variables import Variable, marked

Captures = dict[str, Any]
ANNOTATED = "$annotated"
"""Among the captures: the annotated assignment that a plain one in the pattern has matched."""
_NO_MEANING = ("ctx", "kind", "type_comment")


def matches(
    file: Module, pattern: str, within: ast.AST | None, given: Mapping[str, object]
) -> list[tuple[Located, Captures]]:
    """In source order, but a match comes before one that holds it."""
    tree, variables = _parse(pattern)
    matcher = _Matcher(file, variables)
    candidates = matcher.candidates(tree) if within is None else list(file.walk(within))
    found = [
        (node, captures)
        for node in candidates
        if isinstance(node, Located) and isinstance(node, ast.stmt) == isinstance(tree, ast.stmt)
        if (captures := matcher.match(tree, node, dict(given))) is not None
    ]
    return sorted(found, key=lambda match: (file.span(match[0])[1], -file.span(match[0])[0]))


@cache
def _parse(pattern: str) -> tuple[ast.AST, dict[str, Variable]]:
    code, variables = marked(pattern)
    statement, *more = ast.parse(code, "<pattern>").body
    if more:
        raise ValueError("A pattern is one expression or one statement.")
    return statement.value if isinstance(statement, ast.Expr) else statement, variables


class _Matcher:
    def __init__(self, file: Module, variables: dict[str, Variable]) -> None:
        self._file, self._variables = file, variables

    def candidates(self, pattern: ast.AST) -> list[ast.AST]:
        """Only the nodes around one of the pattern's names, where it has any."""
        file = self._file
        for part in ast.walk(pattern):
            if name := self._dotted(part):
                leaf = name.rpartition(".")[2]
                seeds = [*file.uses(name), *file.mentions(leaf)]
                return list({n: None for seed in seeds for n in (seed, *file.ancestors(seed))})
            if isinstance(part, ast.Attribute) and part.attr not in self._variables:
                return file.near(ast.AST, part.attr)
        return list(file.walk(file.tree))

    def match(self, pattern: Any, node: Any, found: Captures) -> Captures | None:
        if variable := self._variable(pattern):
            parts = node.elts if isinstance(node, ast.Tuple) else []
            is_sliced = any(isinstance(part, ast.Slice) for part in parts)
            is_whole = not (is_sliced or isinstance(node, ast.Starred | ast.Slice | None))
            return _bound(found, variable.name, node) if is_whole else None
        if isinstance(pattern, list):
            return next(self._sequence(pattern, node, found), None)
        if not isinstance(pattern, ast.AST):
            return found if type(pattern) is type(node) and pattern == node else None
        if isinstance(node, ast.expr) and (name := self._dotted(pattern)):
            return found if self._is_named(node, name) else None
        if isinstance(pattern, ast.Assign) and isinstance(node, ast.AnnAssign):
            found = found | {ANNOTATED: node}
            return self.match([*pattern.targets, pattern.value], [node.target, node.value], found)
        if type(pattern) is not type(node):
            return None
        if isinstance(pattern, ast.Call) and isinstance(node, ast.Call):
            return self._call(pattern, node, found)
        fields = [name for name in pattern._fields if name not in _NO_MEANING]
        return self._all([(getattr(pattern, f), getattr(node, f)) for f in fields], found)

    def _all(self, pairs: Sequence[tuple[Any, Any]], found: Captures | None) -> Captures | None:
        for pattern, node in pairs:
            found = None if found is None else self.match(pattern, node, found)
        return found

    def _call(self, pattern: ast.Call, node: ast.Call, found: Captures) -> Captures | None:
        """Keywords match in any order. Those that the pattern lacks go to its last `$*`."""
        named = {keyword.arg: keyword.value for keyword in node.keywords}
        wanted = [keyword.arg for keyword in pattern.keywords]
        others = [keyword for keyword in node.keywords if keyword.arg not in wanted]
        last = self._variable(pattern.args[-1]) if pattern.args else None
        if others and not (last and last.is_many):
            return None
        pairs = [(keyword.value, named.get(keyword.arg)) for keyword in pattern.keywords]
        arguments = (pattern.args, [*node.args, *others])
        return self._all([(pattern.func, node.func), arguments, *pairs], found)

    def _sequence(
        self, patterns: list[Any], nodes: list[Any], found: Captures
    ) -> Iterator[Captures]:
        if not patterns:
            yield from [] if nodes else [found]
        elif (variable := self._variable(patterns[0])) and variable.is_many:
            for size in range(len(nodes) + 1):
                if (more := _bound(found, variable.name, nodes[:size])) is not None:
                    yield from self._sequence(patterns[1:], nodes[size:], more)
        elif nodes and not isinstance(nodes[0], ast.keyword):
            more = self.match(patterns[0], nodes[0], found)
            yield from () if more is None else self._sequence(patterns[1:], nodes[1:], more)
        if nodes and isinstance(nodes[0], ast.stmt) and is_inert(nodes[0]):
            yield from self._sequence(patterns, nodes[1:], found)

    def _variable(self, pattern: object) -> Variable | None:
        match pattern:
            case ast.Name(marker) | ast.Expr(ast.Name(marker)) | str(marker):
                return self._variables.get(marker)
        return None

    def _dotted(self, pattern: ast.AST) -> str | None:
        match pattern:
            case ast.Name(name) if name not in self._variables and name not in ("self", "cls"):
                return name
            case ast.Attribute(owner, name) if name not in self._variables:
                return (prefix := self._dotted(owner)) and f"{prefix}.{name}"
        return None

    def _is_named(self, node: ast.expr, name: str) -> bool:
        """By its qualified name, or by the name that this module defines or imports it under."""
        file, root = self._file, node
        if file.resolve(node) in (name, f"{file.name}.{name}"):
            return True
        while isinstance(root, ast.Attribute):
            root = root.value
        if not isinstance(root, ast.Name) or word_of(node) != name.rpartition(".")[2]:
            return False
        if isinstance(origin := file.binding(root), str):
            return origin.endswith(f".{root.id}") and ast.unparse(node) == name
        is_local = isinstance(file.scope_of(root), Function | ast.expr)
        return not is_local and ast.unparse(node) == name


def _bound(found: Captures, name: str, value: object) -> Captures | None:
    if name == "_":
        return found
    if name in found and _text(found[name]) != _text(value):
        return None
    return found | {name: value}


def _text(value: object) -> object:
    if isinstance(value, list):
        return [*map(_text, value)]
    return ast.unparse(value) if isinstance(value, ast.AST) else value

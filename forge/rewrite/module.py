"""One Python file, parsed with `ast`, in which sites are located."""

import ast
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, pairwise
from textwrap import dedent
from typing import Any, TypeVar

from ..parsing import UNPARSABLE, Source, compile_quietly, parse, reading
from .effects import is_inert
from .names import (
    Binding,
    Function,
    Scope,
    bindings,
    loaded_module,
    loop_of,
    statements,
    walruses,
    word_of,
)
from .outcome import Drift
from .outline import outline_with

Node = TypeVar("Node", bound=ast.AST)
Self = TypeVar("Self", bound="Module")
Located = ast.expr | ast.stmt
_LONGEST_CHAIN = 8  # `a = b; b = a` must end


def module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def package_of(path: str) -> str:
    return path.rpartition("/")[0].replace("/", ".")


def first_line(node: Located) -> int:
    decorators = getattr(node, "decorator_list", None)
    return int(decorators[0].lineno) if decorators else node.lineno


class Module:
    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.name = module_name(path)
        self.package = package_of(path)
        self.data = data
        self._parents: dict[ast.AST, ast.AST] = {}
        self._below: dict[ast.AST, list[tuple[Any, int, int]]] = {}
        self._bindings: dict[Scope, dict[str, Binding]] = {}
        with reading(path):
            self.source = Source(data)
        # `ast` counts columns in UTF-8 bytes, whatever the file's encoding.
        self.text = self.source.text.encode()

    @cached_property
    def tree(self) -> ast.Module:
        return parse(self.data, self.path)

    def outlined(self: Self, *words: str) -> Self:
        """Parse only the functions that hold one of these words; the others look empty."""
        return self.outlined_as(outline_with(self.data, words))

    def outlined_as(self: Self, source: bytes) -> Self:
        # Where a layout has misled the outline, the whole file is parsed.
        with suppress(*UNPARSABLE):
            self.tree = compile_quietly(source, self.path, ast.PyCF_ONLY_AST)
        return self

    @property
    def has_moved(self) -> bool:
        """Whether it was written for another package than the one that it lies in."""
        return self.package != package_of(self.path)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.text.splitlines(keepends=True)))]

    def span(self, node: Located | ast.keyword | ast.arg) -> tuple[int, int]:
        assert node.end_lineno is not None
        assert node.end_col_offset is not None
        return (
            self.line_starts[node.lineno - 1] + node.col_offset,
            self.line_starts[node.end_lineno - 1] + node.end_col_offset,
        )

    def code(self, node: Located) -> str:
        """The node's source text, as written."""
        start, end = self.span(node)
        return self.text[start:end].decode()

    def excerpt(self, node: Located) -> str:
        """The node's whole lines, with its decorators, at the left margin."""
        lines = self.text.splitlines()[first_line(node) - 1 : node.end_lineno]
        return dedent(b"\n".join(lines).decode()) + "\n"

    def walk(self, root: ast.AST) -> Iterator[ast.AST]:
        """Every node under this one, with the way up made known."""
        stack = [root]
        while stack:
            yield (node := stack.pop())
            stack += [child for child, _, _ in self._children(node)]

    def near(self, kind: type[Node], *words: str) -> list[Node]:
        """The nodes of a kind that span a line with one of these words.

        Walking only there is what keeps large files cheap.
        """
        return [*self.each_near(kind, *words)]

    def each_near(self, kind: type[Node], *words: str) -> Iterator[Node]:
        """`near`, for a search that may stop early."""
        lines = set()
        for word in map(str.encode, words):
            offset = self.text.find(word)
            while offset >= 0:
                lines.add(bisect_right(self.line_starts, offset))
                offset = self.text.find(word, offset + 1)
        nodes = self._descend(sorted(lines)) if lines else []
        return (node for node in nodes if isinstance(node, kind))

    def uses(self, *qualified: str) -> list[ast.expr]:
        """Every expression that resolves to one of these names, under any alias."""
        words = {name.rpartition(".")[2] for name in qualified}
        aliases = [alias for alias in self.near(ast.alias, *words) if alias.asname]
        words |= {str(alias.asname) for alias in aliases if alias.name.split(".")[-1] in words}
        while True:
            found = [
                node for node in self.near(ast.expr, *words) if self.resolve(node) in qualified
            ]
            variables = {name.id for node in found if (name := self.assigned_to(node))}
            if variables <= words:
                return found
            words |= variables

    def mentions(self, *words: str) -> list[ast.expr]:
        """The names, attributes and strings that are exactly one of these words."""
        return [node for node in self.near(ast.expr, *words) if word_of(node) in words]

    def calls(self, *qualified: str) -> list[ast.Call]:
        return [call for node in self.uses(*qualified) if (call := self.call_of(node))]

    def call_of(self, node: ast.expr) -> ast.Call | None:
        parent = self.parent(node)
        return parent if isinstance(parent, ast.Call) and parent.func is node else None

    def resolve(self, node: ast.expr, _depth: int = 0) -> str | None:
        """The qualified name, such as `torch.cuda.Event`; a builtin resolves to itself."""
        match node:
            case ast.Attribute(value=owner, attr=name) | ast.Call(
                ast.Name("getattr"), [owner, ast.Constant(str(name)), *_]
            ):
                prefix = self.resolve(owner, _depth)
                return prefix and f"{prefix}.{name}"
            case ast.Name(ctx=ast.Load()) if _depth < _LONGEST_CHAIN:
                binding = self.binding(node)
                if isinstance(binding, ast.expr):
                    return self.resolve(binding, _depth + 1)
                return binding
        return loaded_module(node)

    def value(self, node: ast.expr) -> ast.expr:
        """What a variable that is assigned once stands for; any other expression as it is."""
        for _ in range(_LONGEST_CHAIN):
            if not isinstance(node, ast.Name) or not isinstance(to := self.binding(node), ast.expr):
                break
            node = to
        return node

    def assigned_to(self, node: ast.expr) -> ast.Name | None:
        """The variable that stands for this expression, and for nothing else."""
        match self.parent(node):
            case (
                ast.Assign([ast.Name() as name])
                | ast.AnnAssign(ast.Name() as name)
                | ast.NamedExpr(ast.Name() as name)
            ) if self.binding(name) is node:
                return name
        return None

    def binding(self, name: ast.Name) -> Binding:
        """The name's import, or the one expression that its scope assigns to it."""
        scope = self.scope_of(name)
        if scope is None:
            return name.id
        return self.bound_in(scope)[name.id] if isinstance(scope, Scope) else None

    def scope_of(self, name: ast.Name) -> ast.AST | None:
        """The module, class, function or comprehension that binds the name."""
        is_nested = False
        for inner, outer in pairwise([name, *self.ancestors(name)]):
            # Defaults, decorators and bases belong to the scope around a definition.
            if isinstance(outer, Scope) and (isinstance(inner, ast.stmt) or inner is outer.body):
                is_hidden = is_nested and isinstance(outer, ast.ClassDef)
                if not is_hidden and name.id in self.bound_in(outer):
                    return outer
                is_nested = True
            elif isinstance(outer, ast.expr) and loop_of(outer, name.id):
                return outer
        return None

    def bound_in(self, scope: Scope) -> dict[str, Binding]:
        if scope not in self._bindings:
            bound = self._bindings[scope] = bindings(scope, self.name, self.package)
            if isinstance(scope, Function) and ":=" in self.code(scope):
                for walrus in walruses(scope):
                    bound[walrus.target.id] = None if walrus.target.id in bound else walrus.value
        return self._bindings[scope]

    def holds(self, node: ast.AST) -> bool:
        """Whether the node is one of this file's."""
        if node not in self._parents and hasattr(node, "lineno"):
            list(self._descend([node.lineno]))  # which makes the way up known
        return node in self._parents

    def parent(self, node: ast.AST) -> ast.AST:
        if not self.holds(node):
            raise ValueError(f"This {type(node).__name__} is no node of {self.path}.")
        return self._parents[node]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """From the node's parent up to the module."""
        while node is not self.tree:
            node = self.parent(node)
            yield node

    def enclosing(self, node: ast.AST, kind: type[Node]) -> Node | None:
        return next((outer for outer in self.ancestors(node) if isinstance(outer, kind)), None)

    def is_annotation(self, node: ast.AST) -> bool:
        for outer in self.ancestors(node):
            if node in (getattr(outer, "annotation", None), getattr(outer, "returns", None)):
                return True
            node = outer
        return False

    def is_logged(self, node: Located) -> bool:
        """Whether the node is only a part of a log line."""
        return is_inert(self.statement(node))

    def statement(self, node: Located) -> ast.stmt:
        """The node itself, or the innermost statement around it."""
        return next(n for n in (node, *self.ancestors(node)) if isinstance(n, ast.stmt))

    def function(self, dotted: str) -> ast.FunctionDef:
        """The function `name` or `Class.name`. Its absence is drift."""
        scope: ast.AST = self.tree
        for name in dotted.split("."):
            found = [
                statement
                for statement in statements(scope)
                if isinstance(statement, ast.ClassDef | Function)
                and statement.name == name
                and "typing.overload" not in map(self.resolve, statement.decorator_list)
            ]
            if len(found) != 1:
                line = getattr(scope, "lineno", 1)
                raise Drift(self.path, line, f"one definition of {dotted}", f"{len(found)}")
            scope = found[0]
        if not isinstance(scope, ast.FunctionDef):
            raise self.drift(found[0], f"a plain function {dotted}")
        return scope

    def coroutine(self, name: str) -> ast.AsyncFunctionDef:
        """The one `async def` of this name, in any class. Any other number is drift."""
        found = [it for it in self.near(ast.AsyncFunctionDef, f"def {name}(") if it.name == name]
        if len(found) != 1:
            raise Drift(self.path, 1, f"one coroutine {name}", f"{len(found)}")
        return found[0]

    def drift(self, node: Located, expected: str, found: str = "") -> Drift:
        """Describe drift at a node, for `raise` or `Context.report`."""
        return Drift(self.path, node.lineno, expected, found or self.code(node).splitlines()[0])

    def _descend(self, lines: list[int]) -> Iterator[ast.AST]:
        stack: list[ast.AST] = [self.tree]
        while stack:
            yield (node := stack.pop())
            for child, first, last in self._children(node):
                at = bisect_left(lines, first)
                if at < len(lines) and lines[at] <= last:
                    stack.append(child)

    def _children(self, node: ast.AST) -> list[tuple[Any, int, int]]:
        """The last first, each with its lines. One without a position may be anywhere."""
        if node not in self._below:
            children = [
                child for child in ast.iter_child_nodes(node) if child._fields or _end(child)
            ]
            self._parents.update(dict.fromkeys(children, node))
            self._below[node] = [
                (child, first_line(child), end) if (end := _end(child)) else (child, 0, sys.maxsize)  # type: ignore[arg-type]
                for child in reversed(children)
            ]
        return self._below[node]


def _end(node: ast.AST) -> int | None:
    return getattr(node, "end_lineno", None)

"""One Python file, parsed with `ast`, in which sites are located."""

import ast
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import TypeVar

from ..parsing import encoding_of, parse, reading
from .names import Binding, Function, Scope, bindings, statements
from .outcome import Drift

Node = TypeVar("Node", bound=ast.AST)
Located = ast.expr | ast.stmt


def module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def first_line(node: Located) -> int:
    decorators = getattr(node, "decorator_list", None)
    return int(decorators[0].lineno) if decorators else node.lineno


class Module:
    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.name = module_name(path)
        self.package = path.rpartition("/")[0].replace("/", ".")
        self._data = data
        self._parents: dict[ast.AST, ast.AST] = {}
        self._bindings: dict[Scope, dict[str, Binding]] = {}
        with reading(path):
            self.encoding = encoding_of(data)
            # `ast` counts columns in UTF-8 bytes, whatever the file's encoding.
            self.text = data if self.encoding == "utf-8" else data.decode(self.encoding).encode()

    @cached_property
    def tree(self) -> ast.Module:
        return parse(self._data, self.path)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.text.splitlines(keepends=True)))]

    def span(self, node: Located) -> tuple[int, int]:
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

    def near(self, kind: type[Node], *words: str) -> list[Node]:
        """The nodes of a kind that span a line with one of these words.

        Walking only there is what keeps large files cheap.
        """
        lines = set()
        for word in map(str.encode, words):
            offset = self.text.find(word)
            while offset >= 0:
                lines.add(bisect_right(self.line_starts, offset))
                offset = self.text.find(word, offset + 1)
        nodes = self._descend(sorted(lines)) if lines else []
        return [node for node in nodes if isinstance(node, kind)]

    def uses(self, *qualified: str) -> list[ast.expr]:
        """Every expression that resolves to one of these names, under any import alias."""
        words = {name.rpartition(".")[2] for name in qualified}
        aliases = [alias for alias in self.near(ast.alias, *words) if alias.asname]
        words |= {str(alias.asname) for alias in aliases if alias.name in words}
        return [node for node in self.near(ast.expr, *words) if self.resolve(node) in qualified]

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
            case ast.Name(ctx=ast.Load()) if _depth < 8:  # `a = b; b = a` must end
                binding = self.binding(node)
                if isinstance(binding, ast.expr):
                    return self.resolve(binding, _depth + 1)
                return binding
        return None

    def binding(self, name: ast.Name) -> Binding:
        """The name's import, or the one expression that its scope assigns to it."""
        scopes = [node for node in self.ancestors(name) if isinstance(node, Scope)]
        for scope in scopes:
            if isinstance(scope, ast.ClassDef) and scope is not scopes[0]:
                continue
            if scope not in self._bindings:
                self._bindings[scope] = bindings(scope, self.name, self.package)
            if name.id in self._bindings[scope]:
                return self._bindings[scope][name.id]
        return name.id

    def parent(self, node: ast.AST) -> ast.AST:
        if node not in self._parents:
            self._descend([node.lineno])  # type: ignore[attr-defined]
        return self._parents[node]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """From the node's parent up to the module."""
        while node is not self.tree:
            node = self.parent(node)
            yield node

    def enclosing(self, node: ast.AST, kind: type[Node]) -> Node | None:
        return next((outer for outer in self.ancestors(node) if isinstance(outer, kind)), None)

    def function(self, dotted: str) -> ast.FunctionDef:
        """The function `name` or `Class.name`. Its absence is drift."""
        scope: ast.AST = self.tree
        for name in dotted.split("."):
            found = [
                statement
                for statement in statements(scope)
                if isinstance(statement, ast.ClassDef | Function) and statement.name == name
            ]
            if len(found) != 1:
                line = getattr(scope, "lineno", 1)
                raise Drift(self.path, line, f"one definition of {dotted}", f"{len(found)}")
            scope = found[0]
        if not isinstance(scope, ast.FunctionDef):
            raise self.drift(found[0], f"a plain function {dotted}")
        return scope

    def drift(self, node: Located, expected: str, found: str = "") -> Drift:
        """Describe drift at a node, for `raise` or `Context.report`."""
        return Drift(self.path, node.lineno, expected, found or self.code(node).splitlines()[0])

    def _descend(self, lines: list[int]) -> list[ast.AST]:
        nodes: list[ast.AST] = []
        stack: list[ast.AST] = [self.tree]
        while stack:
            node = stack.pop()
            nodes.append(node)
            children = [child for child in ast.iter_child_nodes(node) if _spans(child, lines)]
            self._parents.update(dict.fromkeys(children, node))
            stack += reversed(children)
        return nodes


def _spans(node: ast.AST, lines: list[int]) -> bool:
    end = getattr(node, "end_lineno", None)
    if end is None:
        return bool(node._fields)
    index = bisect_left(lines, first_line(node))  # type: ignore[arg-type]
    return index < len(lines) and lines[index] <= end

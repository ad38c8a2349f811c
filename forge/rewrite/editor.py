"""Edits of one file. Positions always refer to the file as it was read."""

import ast
import re
from collections.abc import Callable
from functools import cached_property, partial
from itertools import count, takewhile

from . import fragments
from .fragments import Change
from .module import Located, Module, first_line
from .names import imported
from .outcome import Edit, Left, Outcome, Site

_NEWLINE = re.compile(rb"\r\n|\r|\n")
_BLANK = b" \t\f\r\n"


class Editor(Module):
    outcome: Outcome
    """Where edits are recorded; the context points it at the running transform's."""

    def __init__(self, path: str, data: bytes, runtime_package: str) -> None:
        super().__init__(path, data)
        self._runtime_package = runtime_package
        found = _NEWLINE.search(self.text)
        self.newline = found.group().decode() if found else "\n"

    def replace(self, node: Located, change: Change) -> None:
        """Replace an expression or a simple statement: by code, or through its LibCST node."""
        old = self.code(node)
        if isinstance(node, ast.stmt):
            new = fragments.changed_statement(old, change, self.newline)
        else:
            parent = self.parent(node)
            is_argument = isinstance(parent, ast.Call) and parent.func is not node
            is_operand = isinstance(parent, ast.expr) and not is_argument
            new = fragments.changed_expression(old, change, self.newline, is_operand=is_operand)
        self._edit(*self.span(node), new, site=node)

    def insert_before(self, statement: ast.stmt, code: str) -> None:
        """Insert statements above this one and its comments."""
        if self._starts_line(statement):
            offset = self.line_starts[self._comment_lines(statement).start - 1]
            self._edit(offset, offset, self._as_lines(code, statement), site=statement)
        else:
            offset = self.span(statement)[0]
            self._edit(offset, offset, f"{self._as_one_line(code, statement)}; ", site=statement)

    def insert_after(self, statement: ast.stmt, code: str) -> None:
        self._edit(*self._after(statement, code), site=statement)

    def insert_first(self, function: ast.FunctionDef, code: str) -> None:
        """Insert statements at the top of a function, below its docstring."""
        if ast.get_docstring(function) is None:
            self.insert_before(function.body[0], code)
        else:
            self.insert_after(function.body[0], code)

    def decorate(self, function: ast.FunctionDef, decorator: str) -> None:
        """Add an outermost decorator."""
        offset = self._whole_lines(function)[0]
        code = fragments.changed_expression("", decorator, self.newline, is_operand=False)
        self._edit(offset, offset, f"{self._indent(function)}@{code}{self.newline}", site=function)

    def remove(self, *statements: ast.stmt, with_comments: bool = False) -> None:
        """Remove statements; a block that would be left empty keeps a `pass`."""
        lines: set[int] = set()
        for statement in statements:
            self.outcome.sites.append(Site(self.path, statement.lineno))
            block = self._block(statement)
            following = block[block.index(statement) + 1 :]
            start, end = self._start(statement), self.span(statement)[1]
            empties_block = not following and set(block) <= set(statements)
            if following and following[0].lineno == statement.end_lineno:
                self._edit(start, self.span(following[0])[0], "")
            elif empties_block or not (self._starts_line(statement) and self._is_line_end(end)):
                self._edit(start, end, "pass")
            else:
                above = self._comment_lines(statement)
                first = above.start if with_comments else above.stop
                lines.update(range(first, (statement.end_lineno or 0) + 1))
        self._remove_lines(lines)

    def remove_decorator(self, decorator: ast.expr) -> None:
        start, end = self.span(decorator)
        lines = self._whole_lines(decorator)
        if self.text[lines[0] : start].strip(_BLANK) != b"@" or not self._is_line_end(end):
            raise self.drift(decorator, "a decorator without parentheses around it")
        self._edit(*lines, "", site=decorator)

    def remove_comments(self, statement: ast.stmt, starting_at: Callable[[str], bool]) -> None:
        """Of the comment lines right above, remove the first that matches and all below it."""
        lines = self._comment_lines(statement)
        first = next((line for line in lines if starting_at(self._line(line).decode())), None)
        if first is not None:
            self._edit(self.line_starts[first - 1], self.line_starts[lines.stop - 1], "")

    def remove_unused_imports(self) -> None:
        """Remove the module's imports whose every use this transform has edited away."""
        edits = list(self.outcome.edits.get(self.path, ()))

        def is_orphan(name: str) -> bool:
            spans = [self.span(node) for node in self.near(ast.Name, name) if node.id == name]
            erasing = [edit for edit in edits if name.encode() not in edit.text]
            return bool(spans) and all(
                any(edit.start <= start and end <= edit.end for edit in erasing)
                for start, end in spans
            )

        unused = []
        for statement in self.tree.body:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                names = [a.asname or a.name.partition(".")[0] for a in statement.names]
                orphans = {at for at, name in enumerate(names) if is_orphan(name)}
                if len(orphans) == len(names):
                    unused.append(statement)
                elif orphans:
                    self.replace(statement, partial(fragments.without_aliases, positions=orphans))
        self.remove(*unused)

    def runtime(self, module: str) -> str:
        """Import one of the target's runtime modules, ship it, and return its name here."""
        self.outcome.runtime.add(module)
        imports = [s for s in self.tree.body if isinstance(s, ast.Import | ast.ImportFrom)]
        bound = {
            origin: name for s in imports for name, origin in imported(s, self.package).items()
        }
        if name := bound.get(f"{self._runtime_package}.{module}"):
            return name
        package, _, leaf = f"{self._runtime_package}.{module}".rpartition(".")
        name = f"forge_{leaf}"
        while name.encode() in self.text:
            name += "_"
        code = f"from {package} import {leaf} as {name}"
        header = self.tree.body[: ast.get_docstring(self.tree) is not None]
        header += takewhile(imports.__contains__, self.tree.body[len(header) :])
        if header:
            self._edit(*self._after(header[-1], code))
        else:
            offset = self._whole_lines(self.tree.body[0])[0]
            self._edit(offset, offset, code + self.newline)
        return name

    def uses_runtime(self, node: ast.AST, module: str) -> bool:
        """Whether code under this node already refers to that runtime module."""
        qualified = f"{self._runtime_package}.{module}"
        return self._runtime_package.encode() in self.text and any(
            use is node or node in self.ancestors(use) for use in self.uses(qualified)
        )

    def leave(self, node: Located, reason: str, *, feature: str = "") -> None:
        """Record a site that stays as it is, with the known reason and what it touches."""
        self.outcome.left.append(Left(self.path, node.lineno, reason, feature))

    def _edit(self, start: int, end: int, text: str, site: Located | None = None) -> None:
        self.outcome.edits.setdefault(self.path, []).append(Edit(start, end, text.encode()))
        if site is not None:
            self.outcome.sites.append(Site(self.path, site.lineno))

    def _remove_lines(self, lines: set[int]) -> None:
        """Where a run of lines had blank ones on both sides, those above it go too."""
        for first in sorted(line for line in lines if line - 1 not in lines):
            stop = next(line for line in count(first) if line not in lines)
            if stop == len(self.line_starts) or not self._line(stop).strip():
                while first > 1 and not self._line(first - 1).strip():
                    first -= 1
            self._edit(self.line_starts[first - 1], self.line_starts[stop - 1], "")

    def _after(self, statement: ast.stmt, code: str) -> tuple[int, int, str]:
        end = self.span(statement)[1]
        if not (self._starts_line(statement) and self._is_line_end(end)):
            return end, end, f"; {self._as_one_line(code, statement)}"
        offset = self._whole_lines(statement)[1]
        lines = self._as_lines(code, statement)
        if self.text[offset - 1] not in b"\r\n":
            lines = self.newline + lines.removesuffix(self.newline)
        return offset, offset, lines

    def _as_lines(self, code: str, like: ast.stmt) -> str:
        return fragments.as_lines(code, self._indent(like), self._indent_step, self.newline)

    def _as_one_line(self, code: str, beside: ast.stmt) -> str:
        line = fragments.as_one_line(code)
        if line is None:
            raise self.drift(beside, "a statement on a line of its own")
        return line

    @cached_property
    def _indent_step(self) -> str:
        bodies = (getattr(statement, "body", None) for statement in self.tree.body)
        nested = (body[0] for body in bodies if body and self._starts_line(body[0]))
        return next(map(self._indent, nested), "    ")

    def _indent(self, statement: ast.stmt) -> str:
        line = self._line(first_line(statement))
        return line[: len(line) - len(line.lstrip(_BLANK))].rpartition(b"\f")[2].decode()

    def _line(self, number: int) -> bytes:
        return self.text[self.line_starts[number - 1] : self.line_starts[number]]

    def _whole_lines(self, node: Located) -> tuple[int, int]:
        return self.line_starts[first_line(node) - 1], self.line_starts[node.end_lineno or 0]

    def _start(self, statement: ast.stmt) -> int:
        """Where the statement begins, its decorators included."""
        if first_line(statement) == statement.lineno:
            return self.span(statement)[0]
        return self.text.index(b"@", self._whole_lines(statement)[0])

    def _starts_line(self, statement: ast.stmt) -> bool:
        offset = self.line_starts[statement.lineno - 1]
        above = self._line(statement.lineno - 1).rstrip(b"\r\n") if offset else b""
        is_continued = above.endswith(b"\\") and b"#" not in above
        return not is_continued and not self.text[offset : self.span(statement)[0]].strip(_BLANK)

    def _is_line_end(self, offset: int) -> bool:
        found = _NEWLINE.search(self.text, offset)
        rest = self.text[offset : found.start() if found else None].lstrip(_BLANK + b";")
        return not rest or rest.startswith(b"#")

    def _block(self, statement: ast.stmt) -> list[ast.stmt]:
        fields = (value for _, value in ast.iter_fields(self.parent(statement)))
        return next(block for block in fields if isinstance(block, list) and statement in block)

    def _comment_lines(self, statement: ast.stmt) -> range:
        start = stop = first_line(statement)
        # Code above may end in a string whose last line only looks like a comment.
        siblings = ast.iter_child_nodes(self.parent(statement))
        ends = [end for node in siblings if (end := getattr(node, "end_lineno", 0)) < stop]
        floor = max([*ends, 0 if statement.col_offset else 2])  # shebang and coding line
        while start - 1 > floor and self._line(start - 1).lstrip(_BLANK).startswith(b"#"):
            start -= 1
        return range(start, stop)

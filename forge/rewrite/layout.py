"""How a file is laid out: its lines, indentation and comments."""

import ast
import re
from functools import cached_property

from .draft import Span
from .fragments import Style
from .module import Located, Module, first_line

_NEWLINE = re.compile(rb"\r\n|\r|\n")
BLANK = b" \t\f\r\n"


class Layout(Module):
    @cached_property
    def newline(self) -> str:
        found = _NEWLINE.search(self.text)
        return found.group().decode() if found else "\n"

    def style(self, statement: ast.stmt | None = None) -> Style:
        """For new code at the depth of this statement."""
        return Style(self.indent(statement) if statement else "", self._indent_step, self.newline)

    @cached_property
    def _indent_step(self) -> str:
        bodies = (getattr(statement, "body", None) for statement in self.tree.body)
        nested = (body[0] for body in bodies if body and self.starts_line(body[0]))
        return next(map(self.indent, nested), "    ")

    def indent(self, statement: ast.stmt) -> str:
        line = self.line(first_line(statement))
        return line[: len(line) - len(line.lstrip(BLANK))].rpartition(b"\f")[2].decode()

    def line(self, number: int) -> bytes:
        return self.text[self.line_starts[number - 1] : self.line_starts[number]]

    def whole_lines(self, node: Located) -> Span:
        return self.line_starts[first_line(node) - 1], self.line_starts[node.end_lineno or 0]

    def extent(self, node: Located | ast.keyword) -> Span:
        """The node's span, its decorators included."""
        start, end = self.span(node)
        if isinstance(node, ast.stmt) and first_line(node) != node.lineno:
            start = self.text.index(b"@", self.whole_lines(node)[0])
        return start, end

    def with_remark(self, node: Located | ast.keyword) -> Span:
        """The extent and, for a statement, the comment at the end of its line."""
        start, end = self.extent(node)
        if isinstance(node, ast.stmt) and self.stands_alone(node):
            end = max(end, len(self.text[: self.whole_lines(node)[1]].rstrip(BLANK + b";")))
        return start, end

    def starts_line(self, statement: ast.stmt) -> bool:
        offset = self.line_starts[statement.lineno - 1]
        above = self.line(statement.lineno - 1).rstrip(b"\r\n") if offset else b""
        is_continued = above.endswith(b"\\") and b"#" not in above
        return not is_continued and not self.text[offset : self.span(statement)[0]].strip(BLANK)

    def is_line_end(self, offset: int) -> bool:
        found = _NEWLINE.search(self.text, offset)
        rest = self.text[offset : found.start() if found else None].lstrip(BLANK + b";")
        return not rest or rest.startswith(b"#")

    def stands_alone(self, statement: ast.stmt) -> bool:
        return self.starts_line(statement) and self.is_line_end(self.span(statement)[1])

    def block(self, statement: ast.stmt) -> list[ast.stmt]:
        fields = (value for _, value in ast.iter_fields(self.parent(statement)))
        return next(block for block in fields if isinstance(block, list) and statement in block)

    def comment_lines(self, statement: ast.stmt) -> range:
        """Those right above the statement."""
        start = stop = first_line(statement)
        # Code above may end in a string whose last line only looks like a comment.
        siblings = ast.iter_child_nodes(self.parent(statement))
        ends = [end for node in siblings if (end := getattr(node, "end_lineno", 0)) < stop]
        floor = max([*ends, 0 if statement.col_offset else 2])  # shebang and coding line
        while start - 1 > floor and self.line(start - 1).lstrip(BLANK).startswith(b"#"):
            start -= 1
        return range(start, stop)

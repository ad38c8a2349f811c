"""Put LibCST nodes into a file's text. Positions always refer to the file as it was read."""

import ast
from collections.abc import Sequence
from itertools import count, pairwise
from typing import Any

import libcst as cst

from .draft import Draft, Edit, Overlap, Span, contains, spliced
from .layout import BLANK, Layout
from .module import Located
from .outcome import Drift, Outcome, Site
from .precedence import Level, breaks_line, fitted, in_parentheses, required

Body = Sequence[cst.BaseStatement]
_ABOVE, _DECORATOR = 1, 2


class Splicer(Layout):
    outcome: Outcome
    """Where edits are recorded; the context points it at the running transform's."""

    _folded: Sequence[Edit] = ()
    """The edits that have gone into the nodes of the replacement that is being made."""

    @property
    def draft(self) -> Draft:
        return self.outcome.drafts.setdefault(self.path, Draft(self.data))

    def _lifted(self, node: Located | ast.keyword, at: ast.stmt | None) -> list[Any]:
        """The node for LibCST, with the edits that were made inside it so far.

        Those can make several statements of one, or none. Where it goes into a statement, its
        lines are to keep their place below the first.
        """
        span = self.extent(node)
        self.draft.reads.append(span)
        self.draft.copies.append(span)
        # That it is removed, or has new neighbours, counts only where its block is being replaced.
        is_in_block = isinstance(node, ast.stmt) and at in [*self.ancestors(node)]
        edits = [e for e in self._inside(span) if is_in_block or not _is_about_all(e, span)]
        self._folded = [*self._folded, *edits]
        if isinstance(node, ast.stmt):
            return self._lifted_statement(node, edits, with_comments=is_in_block)
        code, style = self.spliced(edits, span).decode(), self.style(at)
        is_argument = isinstance(node, ast.keyword | ast.Starred)
        return [style.parse_argument(code) if is_argument else style.parse_expression(code)]

    def _lifted_statement(
        self, node: ast.stmt, edits: list[Edit], *, with_comments: bool
    ) -> list[Any]:
        start, end = self.with_remark(node)
        if with_comments and self.starts_line(node):
            start = self.line_starts[self.comment_lines(node).start - 1]
        span = min([start, *(e.start for e in edits)]), max([end, *(e.end for e in edits)])
        code = self.spliced(edits, span).strip(BLANK).decode()
        if self._is_elif(node):
            code = code.removeprefix("el")
        return list(self.style(node).parse_statements(code))

    def spliced(self, edits: Sequence[Edit], span: Span | None = None) -> bytes:
        try:
            return spliced(self.text, edits, span)
        except Overlap as overlap:
            line = self.text.count(b"\n", 0, overlap.args[0]) + 1
            expected = "sites apart from each other"
            raise Drift(self.path, line, expected, "one inside another") from None

    def _put_expression(self, node: ast.expr, new: cst.BaseExpression) -> None:
        parent, (start, end) = self.parent(node), self.span(node)
        new = fitted(new, required(parent, node))
        text = self.style().code(new)
        # A generator that is a call's only argument has the call's parentheses as its own.
        is_sole = isinstance(parent, ast.Call) and self.span(parent)[1] == end
        opens_field = isinstance(parent, ast.FormattedValue) and text.startswith("{")
        if is_sole or opens_field or (breaks_line(text) and not breaks_line(self.code(node))):
            text = self.style().code(in_parentheses(new))
        # As in `return[a]` or `"a"if b`.
        before, after = self.text[start - 1 : start], self.text[end : end + 1]
        left, right = before.isalnum() and text[0] != "(", after.isalnum()
        self._put(node, " " * left + text + " " * right)

    def _put_statements(self, node: ast.stmt, body: Body) -> None:
        if not body:
            self._remove([node], with_comments=False)
        elif self.stands_alone(self._whole(node)):
            self._put(node, self.style(node).as_lines(body).strip(BLANK.decode()))
        else:
            self._put(node, self._as_one_line(body, node))

    def _put(self, node: Located, text: str) -> None:
        span, wider = self.extent(node), self.with_remark(node)
        remark = self.text[span[1] : wider[1]].strip(BLANK + b";")
        span = wider if remark and remark in text.encode() else span
        if text.encode() != self.text[slice(*span)]:
            # Any other edit inside is an overlap.
            taken = {id(edit) for edit in self._folded if edit.touches(span)}
            self.draft.edits[:] = [edit for edit in self.draft.edits if id(edit) not in taken]
            self._edit(*span, text)
            self._site(node)
        else:
            self.outcome.revisited.append(Site(self.path, node.lineno))
            self.draft.settled.append(span)

    def _inside(self, span: Span) -> list[Edit]:
        """Lines are inserted and removed whole, so such an edit may reach beyond the span."""
        return [
            edit
            for edit in self.draft.edits
            if not edit.is_import
            if contains(span, edit.anchor or (edit.start, edit.end))
            or (not edit.text and edit.touches(span))
        ]

    def _insert_before(self, statement: ast.stmt, body: Body) -> None:
        if self.starts_line(self._whole(statement)):
            offset = self.line_starts[self.comment_lines(statement).start - 1]
            text = self.style(statement).as_lines(body)
        else:
            offset, text = self.span(statement)[0], f"{self._as_one_line(body, statement)}; "
        self._insert(offset, text, _ABOVE, statement)

    def _insert_after(self, statement: ast.stmt, body: Body, *, is_site: bool = True) -> None:
        if self.stands_alone(statement):
            offset, text = self.whole_lines(statement)[1], self.style(statement).as_lines(body)
            if self.text[offset - 1] not in b"\r\n":
                text = self.newline + text.removesuffix(self.newline)
        else:
            offset, text = self.span(statement)[1], f"; {self._as_one_line(body, statement)}"
        rank = -len([*self.ancestors(statement)])
        self._insert(offset, text, rank, statement if is_site else None)

    def _decorate(self, statement: ast.stmt, decorator: cst.BaseExpression) -> None:
        code = self.style().code(fitted(decorator, Level.TEST))
        text = f"{self.indent(statement)}@{code}{self.newline}"
        self._insert(self.whole_lines(statement)[0], text, _DECORATOR, statement)

    def _insert(self, offset: int, text: str, rank: int, site: ast.stmt | None) -> None:
        self.draft.edits.append(
            Edit(offset, offset, rank, text.encode(), self.extent(site) if site else None)
        )
        if site:
            self._site(site)
            self.draft.anchors.append(site.lineno)

    def _remove(self, statements: Sequence[ast.stmt], *, with_comments: bool) -> None:
        lines: set[int] = set()
        for statement in map(self._whole, statements):
            self._site(statement)
            block = self.block(statement)
            following = block[block.index(statement) + 1 :]
            start, end = self.extent(statement)
            self.draft.settled.append((start, end))
            self._forget_edits_in((start, end))
            if following and following[0].lineno == statement.end_lineno:
                self._edit(start, self.span(following[0])[0], "")
            elif self._empties(block, statement, statements) or not self.stands_alone(statement):
                self._edit(start, end, "pass")
            else:
                above = self.comment_lines(statement)
                first = above.start if with_comments else above.stop
                lines.update(range(first, (statement.end_lineno or 0) + 1))
        self._remove_lines(lines)

    def _forget_edits_in(self, span: Span) -> None:
        """They go with the code. What is inserted beside it stays."""
        inner = {id(edit) for edit in self._inside(span) if not _is_about_all(edit, span)}
        self.draft.edits[:] = [edit for edit in self.draft.edits if id(edit) not in inner]

    def _empties(self, block: list[ast.stmt], last: ast.stmt, going: Sequence[ast.stmt]) -> bool:
        removed = [(edit.start, edit.end) for edit in self.draft.edits if not edit.text]
        staying = [
            statement
            for statement in block
            if statement not in going
            and not any(contains(r, self.span(statement)) for r in removed)
        ]
        if staying and block is not self.tree.body:  # unless another transform removes that one
            start, _ = self.span(staying[0])
            self.draft.reads.append((start, start + 1))
        return not staying and last is [s for s in block if s in going][-1]

    def _remove_lines(self, lines: set[int]) -> None:
        """Where a run of lines had blank ones on both sides, those above it go too."""
        for above, below in pairwise(sorted(lines)):
            if not any(self.line(line).strip() for line in range(above + 1, below)):
                lines.update(range(above, below))
        for first in sorted(line for line in lines if line - 1 not in lines):
            stop = next(line for line in count(first) if line not in lines)
            if stop == len(self.line_starts) or not self.line(stop).strip():
                while first > 1 and not self.line(first - 1).strip():
                    first -= 1
            self._edit(self.line_starts[first - 1], self.line_starts[stop - 1], "")

    def _edit(self, start: int, end: int, text: str) -> None:
        self.draft.edits.append(Edit(start, end, 0, text.encode()))
        self.draft.settled.append((start, end))

    def _whole(self, statement: ast.stmt) -> ast.stmt:
        if self._is_elif(statement):
            raise self.drift(statement, "a statement, not the `elif` part of one")
        return statement

    def _is_elif(self, statement: ast.stmt) -> bool:
        return isinstance(statement, ast.If) and self.text.startswith(
            b"elif", self.span(statement)[0]
        )

    def _site(self, node: Located) -> None:
        self.outcome.sites.append(Site(self.path, node.lineno))

    def _as_one_line(self, body: Body, beside: ast.stmt) -> str:
        line = self.style().as_one_line(body)
        if line is None:
            raise self.drift(beside, "a statement on a line of its own")
        return line


def _is_about_all(edit: Edit, span: Span) -> bool:
    return edit.anchor == span or (not edit.text and contains((edit.start, edit.end), span))

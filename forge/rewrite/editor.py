"""What a transform can do with one file."""

import ast
import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import libcst as cst

from . import imports, meaning, templates
from .bases import Deriver
from .codemods import Transformer, changed, changed_lines, is_transformer, transformed
from .draft import Edit
from .fragments import only
from .layout import BLANK
from .module import Located
from .outcome import Drift, Left, Site
from .patterns import ANNOTATED, Captures, matches
from .splicer import Body

# A template, a LibCST transformer, or a function from the old LibCST node to the new one.
Change: TypeAlias = "str | Transformer | Callable[[Any], Any]"


@dataclass(frozen=True)
class Match:
    """A place where a pattern fits. Its variables can be used in the templates."""

    file: "Editor"
    node: Any
    captures: Captures

    def __getitem__(self, name: str) -> Any:
        return self.captures[name]

    @property
    def statement(self) -> ast.stmt:
        return self.file.statement(self.node)

    def replace(self, change: Change, /, **values: object) -> None:
        self.file._replace(self.node, change, self.captures | values)

    def insert_before(self, template: str, /, **values: object) -> None:
        self.file._insert_template(self.statement, template, self.captures | values)

    def remove(self, *, with_comments: bool = False) -> None:
        self.file.remove(self.whole_statement, with_comments=with_comments)

    @property
    def whole_statement(self) -> ast.stmt:
        """The match, which must be all of a statement."""
        is_expression = isinstance(self.statement, ast.Expr) and self.statement.value is self.node
        if not (is_expression or self.node is self.statement):
            raise self.file.drift(self.node, "a statement of its own")
        return self.statement


class Editor(Deriver):
    def find(self, pattern: str, within: ast.AST | None = None, /, **given: object) -> list[Match]:
        """Where a pattern fits. A variable that is given must be that name, or that code."""
        return [Match(self, *found) for found in matches(self, pattern, within, given)]

    def one(self, pattern: str, within: Located, /, **given: object) -> Match:
        """The only match. Any other number is drift."""
        found = self.find(pattern, within, **given)
        if len(found) != 1:
            raise self.drift(within, f"one `{pattern}`", f"{len(found)}")
        return found[0]

    def recognise(self, statement: ast.stmt, known: Collection[str], expected: str) -> str:
        """The fingerprint of code whose meaning the transform relies on. A new one is drift."""
        if self.outcome.id in self.authors:  # it was known before the transform changed it
            return next(iter(known))
        self.draft.pins.append(self.extent(statement))
        code = self.path, self.code(statement)
        found = self.outcome.recognised.get(code) or meaning.fingerprint(self, statement)
        if found not in known:
            raise self.drift(statement, expected, f"one with the fingerprint {found}")
        self.outcome.recognised[code] = found
        return found

    def replace(self, node: Located | ast.Module, change: Change, **values: object) -> None:
        """Replace an expression or any statement; `$_` is the node. Or transform the module."""
        self._replace(node, change, values)

    def insert_before(self, statement: ast.stmt, code: str, **values: object) -> None:
        """Insert statements above this one and its comments."""
        self._insert_template(statement, code, values)

    def insert_after(self, statement: ast.stmt, code: str, **values: object) -> None:
        if not self._is_done(statement, is_anchor=True):
            self._insert_after(statement, self._filled(code, statement, values))

    def insert_first(self, function: ast.FunctionDef, code: str, **values: object) -> None:
        """Insert statements at the top of a function, below its docstring."""
        has_docstring = ast.get_docstring(function) is not None
        (self.insert_after if has_docstring else self.insert_before)(
            function.body[0], code, **values
        )

    def decorate(self, function: ast.FunctionDef, decorator: str, **values: object) -> None:
        """Add an outermost decorator."""
        if not self._is_done(function, is_anchor=True):
            lookup = partial(self._nodes, values, None)
            self._decorate(function, templates.expression(decorator, lookup))

    def remove(self, *statements: ast.stmt, with_comments: bool = False) -> None:
        """Remove statements; a block that would be left empty keeps a `pass`."""
        self._remove([s for s in statements if not self._is_done(s)], with_comments=with_comments)

    def remove_item(self, item: ast.expr | ast.keyword | ast.arg) -> None:
        """Remove an argument, a base or a parameter without a default, with its comma."""
        holder = self.parent(item)
        fields = ("posonlyargs", "args", "kwonlyargs", "bases", "keywords")
        spans = sorted(self.span(it) for name in fields for it in getattr(holder, name, ()))
        at, (start, end) = spans.index(span := self.span(item)), span
        if at + 1 < len(spans):
            end = spans[at + 1][0]
        elif at:
            start = spans[at - 1][1]
        elif isinstance(holder, ast.ClassDef):
            start, end = self.text.rindex(b"(", 0, start), self.text.index(b")", end) + 1
        gap = re.sub(rb"#.*|\s", b"", self.text[start : span[0]] + self.text[span[1] : end])
        if gap not in (b",", b"", b"()", b"(,)"):
            raise Drift(self.path, item.lineno, "an item with only a comma beside it", gap.decode())
        if self.outcome.id not in self.authors:
            self._edit(start, end, "")
            self.outcome.sites.append(Site(self.path, item.lineno))

    def remove_decorator(self, decorator: ast.expr) -> None:
        start, end = self.span(decorator)
        lines = self.whole_lines(decorator)
        if self.text[lines[0] : start].strip(BLANK) != b"@" or not self.is_line_end(end):
            raise self.drift(decorator, "a decorator without parentheses around it")
        if not self._is_done(decorator):
            self._edit(*lines, "")
            self._site(decorator)

    def remove_comments(self, statement: ast.stmt, starting_at: Callable[[str], bool]) -> None:
        """Of the comment lines right above, remove the first that matches and all below it."""
        lines = self.comment_lines(statement)
        first = next((line for line in lines if starting_at(self.line(line).decode())), None)
        if first is not None and self.outcome.id not in self.authors:
            self._edit(self.line_starts[first - 1], self.line_starts[lines.stop - 1], "")

    def leave(self, node: Located, reason: str, *, feature: str = "") -> None:
        """Record a site that stays as it is, with the known reason and what it touches."""
        self.outcome.left.append(Left(self.path, node.lineno, reason, feature))
        self.accept(node)

    def accept(self, *nodes: Located) -> None:
        """Record that this code is harmless as it is."""
        self.draft.settled += map(self.span, nodes)

    def _replace(self, node: Located | ast.Module, change: Change, values: Captures) -> None:
        self._folded = ()
        if isinstance(node, ast.Module):
            if self.outcome.id not in self.authors:
                self._transform_all(change)
        elif self._is_done(node):
            pass
        elif not isinstance(change, str):
            self._transform(node, change)
        elif isinstance(node, ast.expr) and templates.is_expression(change):
            lookup = partial(self._nodes, {"_": node, **values}, None)
            self._put_expression(node, templates.expression(change, lookup))
        elif isinstance(node, ast.stmt) or isinstance(self.parent(node), ast.Expr):
            statement = self.statement(node)
            self._put_statements(
                statement, self._in_place_of(statement, change, {"_": node, **values})
            )
        else:
            raise self.drift(node, f"a statement of its own, as `{change}` is no expression")

    def _in_place_of(self, statement: ast.stmt, template: str, values: Captures) -> Body:
        body = self._filled(template, statement, values)
        if "$" not in template and [type(line) for line in body] == [cst.SimpleStatementLine]:
            # Such code often comes from `code()`, with its further lines indented already.
            body = self.style(statement).parse_statements(template.strip())
        if values.get(ANNOTATED) is statement and isinstance(statement, ast.AnnAssign):
            (annotation,) = self._lifted(statement.annotation, statement)
            return templates.annotated(body, self.code(statement.target), annotation)
        return body

    def _insert_template(self, statement: ast.stmt, template: str, values: Captures) -> None:
        if not self._is_done(statement, is_anchor=True):
            self._insert_before(statement, self._filled(template, statement, values))

    def _filled(self, template: str, at: ast.stmt, values: Captures) -> Body:
        return templates.statements(template, partial(self._nodes, values, at))

    def _nodes(self, values: Captures, at: ast.stmt | None, name: str) -> list[Any]:
        """What a template's variable stands for. Without a value, it is a runtime module."""
        if name not in values:
            return [cst.Name(self.runtime(self._runtime.module_named(name)))]
        items = values[name] if isinstance(values[name], list | tuple) else [values[name]]
        return [node for item in items for node in self._converted(item, at)]

    def _converted(self, value: object, at: ast.stmt | None) -> Sequence[cst.CSTNode]:
        match value:
            case ast.expr() | ast.stmt() | ast.keyword() if self.holds(value):
                return self._lifted(value, at)
            case ast.stmt():
                return cst.parse_module(ast.unparse(value)).body
            case ast.expr():
                return [self.style().parse_expression(ast.unparse(value))]
            case cst.CSTNode():
                return [value]
            case str():
                return [imports.dotted(value)]
        return [cst.parse_expression(repr(value))]

    def _transform(self, node: Located, change: Any) -> None:
        if isinstance(node, ast.expr):
            (old,) = self._lifted(node, None)
            new = changed([cst.SimpleStatementLine([cst.Expr(old)])], change, self, old)
            self._put_expression(node, cst.ensure_type(only(*new), cst.Expr).value)
            return
        body = self._lifted(self._whole(node), node)
        is_simple = isinstance(body[0], cst.SimpleStatementLine)
        new = changed(body, change, self, only(body[0]) if is_simple else body[0])
        span, style = self.with_remark(node), self.style(node)
        if is_simple or not new or self._inside(span):
            self._put_statements(node, new)
        else:
            self._put_lines(span, *(style.as_lines(b).strip(BLANK.decode()) for b in (body, new)))

    def _transform_all(self, change: Any) -> None:
        if isinstance(change, str):
            raise TypeError("A whole module takes a transformer or a function, not a template.")
        old = cst.parse_module(self.text.decode())
        new = transformed(old, change, self) if is_transformer(change) else change(old)
        self._put_lines((0, len(self.text)), old.code, new.code)

    def _put_lines(self, span: tuple[int, int], printed: str, new: str) -> None:
        source = self.text[slice(*span)]
        for start, end, text in changed_lines(source, printed.encode(), new.encode()):
            start, end = span[0] + start, span[0] + end
            self.draft.edits.append(
                Edit(start, end, 0, text, (start, end) if start == end else None)
            )
            self.draft.settled.append((start, end))
            self.draft.reads.append(span)
            line = min(bisect_right(self.line_starts, start), max(len(self.line_starts) - 1, 1))
            self.outcome.sites.append(Site(self.path, line))

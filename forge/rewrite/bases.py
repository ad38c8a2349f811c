"""Hook a class of the runtime into a module, as a base. Many transforms do that in one place."""

import ast
from itertools import count

from .draft import Edit
from .importer import Importer
from .outcome import Drift, Extension


class Deriver(Importer):
    def add_base(self, kind: ast.ClassDef, base: str) -> None:
        """Put a class, by its qualified name, in front of this one's bases."""
        if not kind.bases:
            raise self.drift(kind, "a class that has a base")
        self.outcome.extensions.add(Extension(f"{self.name}.{kind.name}", base))
        if self._is_done(kind, is_anchor=True):
            return
        self._hooked_at(kind)
        if base not in map(self.resolve, kind.bases):
            start, _ = span = self.span(first := kind.bases[0])
            before = self.text[self.line_starts[first.lineno - 1] : start].decode()
            gap = " " if before.strip() else self.newline + before
            self._join(Edit(start, start, 0, f"{self.imported(base)},{gap}".encode(), span))

    def subclass(self, kind: str, name: str, base: str) -> None:
        """Have the module construct a subclass in place of a class, and give it one more base."""
        for statement in self.tree.body:
            if isinstance(statement, ast.ClassDef) and statement.name == name:
                return self.add_base(statement, base)
        if not (calls := self.calls(kind)):
            raise Drift(self.path, None, f"a call of {kind}", "none")
        self.outcome.extensions.add(Extension(f"{self.name}.{name}", base))
        *_, home = (outer for outer in self.ancestors(calls[0]) if isinstance(outer, ast.stmt))
        self._hooked_at(home)
        step, at = self._indent_step, self.line_starts[self.comment_lines(home).start - 1]
        parts = (
            f"class {name}(\n",
            f"{step}{self.imported(base)},\n",
            f"{step}{self.imported(kind)},\n):\n"
            f'{step}"""With the behaviours that forge adds. Their order does not matter."""\n\n\n',
        )
        for rank, text in zip(count(-1), parts):
            code = text.replace("\n", self.newline).encode()
            self._join(Edit(at, at, rank, code, self.extent(home)))
        for call in calls:
            self._join(Edit(*self.span(call.func), 0, name.encode()))
        return None

    def _hooked_at(self, statement: ast.stmt) -> None:
        self._site(statement)
        self.draft.anchors.append(statement.lineno)

    def _join(self, edit: Edit) -> None:
        if edit.identity not in self.draft.joint:
            self.draft.edits.append(edit)
            self.draft.joint.add(edit.identity)
            self.draft.settled.append((edit.start, edit.end))

"""Manage a file's imports for a transform: ask for a name; move, split or drop an import."""

import ast
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property

from ..errors import ForgeError
from . import imports, notice
from .fragments import only
from .module import Located
from .outcome import Site
from .runtime import Runtime, imported_by
from .splicer import Splicer


class Importer(Splicer):
    def __init__(self, path: str, data: bytes, runtime: Runtime) -> None:
        super().__init__(path, data)
        self._runtime = runtime

    @cached_property
    def authors(self) -> list[str]:
        return notice.authors(self.data)

    def imported(self, qualified: str) -> str:
        """The name under which this module has something. It is imported if need be."""
        owner, _, leaf = qualified.rpartition(".")
        return leaf if owner == self.name else self._import(qualified, leaf)

    def runtime(self, module: str) -> str:
        """Import one of the target's runtime modules, ship it, and return its name here."""
        leaf = module.rpartition(".")[2]
        return self._import(f"{self._runtime.package}.{module}", f"forge_{leaf}")

    def move_imports(self, moves: Mapping[str, str | None]) -> None:
        """Take names or whole modules from a new place, or drop them. Imports are split for it."""
        self.draft.moves |= moves

    def remove_unused_imports(self) -> None:
        """Remove the imports that this transform's edits leave unused, once all others have run."""
        self.draft.prunes = True

    def uses_runtime(self, node: ast.AST, module: str) -> bool:
        """Whether code under this node already refers to that runtime module."""
        qualified = f"{self._runtime.package}.{module}"
        return self._runtime.package.encode() in self.text and any(
            use is node or node in self.ancestors(use) for use in self.uses(qualified)
        )

    def new_name(self, name: str) -> str:
        """That name, or one like it, which neither the file nor any other edit has."""
        name = self._free(name)
        self.draft.names[name] = f"a variable of {self.outcome.id}"
        return name

    def helpers(self) -> set[str]:
        """The runtime modules that the edits import, however they came to."""
        draft, package = self.draft, self._runtime.package
        names = list(draft.names.values())
        if draft.is_new or any(package.encode() in e.text for e in draft.edits if not e.is_import):
            with suppress(ForgeError):  # the gate says that it does not parse
                names += imported_by(self.path, draft.after)
        return {module for name in names if (module := self._runtime.module_of(name))}

    def finish(self) -> None:
        """Settle the imports, once the transform has said all that it wants."""
        if self.outcome.id not in self.authors and (self.draft.moves or self.has_moved):
            for old, new in self.draft.moves.items():
                if new:
                    self._follow_move(old, new)
            self._change_imports(unused=())

    def drop_unused_imports(self, among: Collection[str]) -> None:
        self._change_imports(imports.unused(self, among))

    def _change_imports(self, unused: Collection[str]) -> None:
        emptied = []
        for node in self.near(ast.stmt, "import"):
            if isinstance(node, imports.Import):
                idle = unused if node in self.tree.body else ()
                if leaving := imports.changes(self, node, self.draft.moves, idle):
                    body = [*filter(None, leaving.values())]
                    if len(leaving) < len(node.names):
                        body.insert(0, imports.without(only(*self._lifted(node, node)), leaving))
                    if body:
                        self._put_statements(node, body)
                    else:
                        emptied.append(node)
        self._remove(emptied, with_comments=False)

    def _is_done(self, site: Located, *, is_anchor: bool = False) -> bool:
        """A transform never edits a file that it has rewritten, so it needs no guard of its own."""
        if self.outcome.id not in self.authors:
            return False
        if is_anchor:
            self.draft.anchors.append(site.lineno)
        else:
            self.outcome.revisited.append(Site(self.path, site.lineno))
            self.draft.settled.append(self.span(site))
        return True

    def _follow_move(self, old: str, new: str) -> None:
        """Where it is spelled as an attribute, changing the import is not enough."""
        plain = [a.name for s in self.near(ast.Import, old) for a in s.names if not a.asname]
        is_plain = any(f"{name}.".startswith(f"{old}.") for name in plain)
        for use in self.uses(old):
            if isinstance(use, ast.Attribute):
                self._put_expression(use, imports.dotted(new if is_plain else self.imported(new)))

    def _free(self, name: str) -> str:
        while name in self.draft.names or imports.has_name(self, name):
            name += "_"
        return name

    def _import(self, qualified: str, wanted: str) -> str:
        asked = self.draft.names
        if known := [name for name, origin in asked.items() if origin == qualified]:
            return known[0]
        statement, name = imports.existing(self, qualified) or (None, self._free(wanted))
        if statement and statement in imports.header(self):
            self.draft.reads.append(self.span(statement))
        elif self.outcome.id not in self.authors:
            body = [imports.statement(qualified, name)]
            if header := imports.header(self):
                self._insert_after(header[-1], body, is_site=False)
            else:
                offset = self.whole_lines(self.tree.body[0])[0] if self.tree.body else 0
                self._insert(offset, self.style().as_lines(body), 0, None)
        asked[name] = qualified
        return name

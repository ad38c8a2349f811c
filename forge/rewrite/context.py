"""What a transform's `rewrite` is given."""

import ast
import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from inspect import Signature
from pathlib import Path

from ..errors import ForgeError
from . import signatures
from .editor import Editor
from .imports import top_level
from .index import Index
from .mentions import is_prose
from .module import Module, module_name, package_of
from .names import qualified_imports
from .notice import authors
from .outcome import Carried, Drift, Outcome, Site, Status, Verdict
from .runtime import Runtime
from .workspace import Workspace


def _no_release(version: str) -> Mapping[str, bytes]:
    raise ForgeError(f"The release {version} is not at hand.")


@dataclass(frozen=True)
class Main:
    """What a transform may know of the main distribution. A companion's sees it forged."""

    statuses: Mapping[str, Status] = field(default_factory=dict)
    workspace: Workspace = field(default_factory=lambda: Workspace({}, Runtime("")))
    """Its files as they were read."""
    changes: Mapping[str, bytes] = field(default_factory=dict)
    release: Callable[[str], Mapping[str, bytes]] = _no_release
    """The Python files of another of its releases."""
    made_for: str = ""
    """The release that the companion was made for."""
    selected: Collection[str] = ()
    """The ids of all transforms in this build."""


class Context:
    def __init__(
        self,
        id: str,
        patterns: tuple[str, ...],
        triggers: tuple[str, ...],
        workspace: Workspace,
        main: Main,
        in_view: Iterable[str],
    ) -> None:
        self.main = main
        self.outcome = Outcome(id, Status.APPLIED)
        self.opened: dict[str, Editor] = {}
        self._patterns, self._triggers, self._workspace = patterns, triggers, workspace
        self._paths = workspace.among(in_view, *patterns)

    def file(self, path: str) -> Editor:
        """A file that must be there. Its absence is drift."""
        if path not in self.opened and path not in self._workspace.sources:
            raise Drift(path, None, "this file", "no such file")
        return self._open(self.opened.get(path) or self._workspace.parse(path))

    def files(
        self,
        *triggers: str,
        unless: Callable[[str], bool] = lambda path: False,
        outlined: bool = False,
    ) -> Iterator[Editor]:
        """The declared files that hold one of these strings; by default, a declared trigger.

        `outlined` is faster: the functions that hold none of the strings look empty.
        """
        words = triggers or self._triggers or [""]
        for path in self._workspace.mentioning([p for p in self._paths if not unless(p)], words):
            if outlined and path not in self.opened:
                self._open(self._workspace.outline(path, words))
            yield self.file(path)

    def exists(self, pattern: str) -> bool:
        sources, is_plain = self._workspace.sources, not any(sign in pattern for sign in "*?[")
        if is_plain and pattern not in sources:
            return False
        return bool(self._workspace.among([pattern] if is_plain else sources, pattern))

    def runs(self, id: str) -> bool:
        """Whether that transform is in this build, which `--only` and `--skip` decide."""
        return id in self.main.selected

    def imports(self, path: str) -> set[str]:
        """What a file imported outside its functions, before any transform changed it."""
        file = Module(path, self._workspace.as_read.get(path, b"")).outlined()
        return {name for it in top_level(file) for name in qualified_imports(it, file.package)}

    def has(self, qualified: str) -> bool:
        """Whether there is such a module, or a module or class has such a name."""
        return self._index.find(qualified) is not None

    def signature(self, qualified: str) -> Signature | None:
        """Of a function or a class, where the source tells it."""
        return signatures.of_call(self._index, qualified)

    def needs(self, owner: str, *members: str) -> None:
        """Declare what the new code reads from a module or class: `name` or `name(a, b)`."""
        self.outcome.needs += [f"{owner}.{member}" for member in members] or [owner]

    def expects_no(self, pattern: str) -> None:
        """Declare a use of something that the transform deletes. The gate lets none remain."""
        self.outcome.gone.append(pattern)

    def supplies(self, owner: str, *members: str) -> None:
        """Declare the members that a class has lost, and that the new code makes up for."""
        self.outcome.supplied |= {f"{owner}.{member}" for member in members}

    def refuse(self, feature: str, reason: str) -> None:
        """Declare a feature that the new code refuses at start. The reports list it."""
        self.outcome.refused[feature] = reason

    def judge(self, name: str, form: str, reason: str) -> None:
        """Record why a break of the pairing check does no harm, in the form that it reports."""
        self.outcome.judged.setdefault(name, {})[form] = Verdict(harmless=reason)
        self.outcome.evidence = self.outcome.evidence or f"only a verdict on {name}"

    def account_for(self, *words: str, unless: Callable[[str], bool] = lambda path: False) -> None:
        """Report each mention of these words that has not been edited, left or accepted."""
        for file in self.files(*words, unless=unless):
            aliases = [
                a.asname for a in file.near(ast.alias, *words) if a.asname and a.name in words
            ]
            for node in file.mentions(*words, *aliases):
                if not (file.draft.has_settled(file.span(node)) or is_prose(file, node)):
                    found = file.line(node.lineno).decode().strip()
                    self.report(file.drift(node, f"a known use of {' or '.join(words)}", found))

    def add(self, path: str, source: str | Path) -> None:
        """Add a module, from its text or a file; or a package, from a folder."""
        if isinstance(source, str):
            self._add(path, source.encode())
        elif source.is_dir():
            for file in sorted(source.rglob("[!.]*")):
                if file.is_file() and "__pycache__" not in file.parts:
                    self.add(f"{path}/{file.relative_to(source).as_posix()}", file)
        else:
            self._add(path, source.read_bytes())

    def remove(self, path: str) -> None:
        """Delete a module. The transform must also take away what imports it."""
        self.outcome.removed |= {path} & self._workspace.sources.keys()

    def carry(self, release: str, modules: Mapping[str, str]) -> None:
        """Add modules or packages of another release under new names. Their imports follow."""
        present = self._workspace.sources
        for old, new in modules.items():
            if any(self.outcome.id in authors(present[path]) for path in _files_of(new, present)):
                continue  # a forged tree has it, and needs no other release
            sources, stem = self.main.release(release), old.replace(".", "/")
            if not (origins := _files_of(old, sources)):
                raise Drift(f"{stem}.py", None, f"this module in {release}", "no such file")
            for origin in origins:
                path = new.replace(".", "/") + origin.removeprefix(stem)
                file = self._add(path, sources[origin])
                file.package = package_of(origin)
                file.move_imports(modules)
                digest = f"sha256:{hashlib.sha256(sources[origin]).hexdigest()}"
                self.outcome.carried.append(Carried(path, release, origin, digest))

    def each(self, *steps: Callable[["Context"], None]) -> None:
        """Run independent steps, so that drift in one does not hide drift in the next."""
        for step in steps:
            try:
                step(self)
            except Drift as drift:
                self.report(drift)
            except RecursionError:
                path = next(reversed(self.opened), self._patterns[0])
                raise ForgeError(f"{path} is nested too deeply to rewrite.") from None
            except Exception:
                # Over its own result, a step may well look in vain for what it has replaced.
                if not any(self.outcome.id in file.authors for file in self.opened.values()):
                    raise

    def report(self, drift: Drift) -> None:
        """Record drift and go on. A file that the transform has rewritten is bound to differ."""
        if self.outcome.id in authors(self._workspace.sources.get(drift.file, b"")):
            self.outcome.objections += [drift] if drift.line else []
        else:
            self.outcome.drift.append(drift)

    def not_needed(self, evidence: str) -> None:
        """Give positive evidence that the tree lacks the fault."""
        self.outcome.evidence = evidence

    @cached_property
    def _index(self) -> Index:
        return Index(
            {**self.main.workspace.sources, **self.main.changes, **self._workspace.sources}
        )

    def _open(self, file: Editor) -> Editor:
        file.outcome = self.outcome
        self.opened[file.path] = file
        return file

    def _add(self, path: str, data: bytes) -> Editor:
        tops = {known.partition("/")[0] for known in self._workspace.sources if "/" in known}
        parts = module_name(path).split(".")
        if not (path.endswith(".py") and parts[0] in tops and all(map(str.isidentifier, parts))):
            raise ForgeError(f"{self.outcome.id} adds {path!r}, which is no module of the package.")
        stem = "/".join(parts)
        for twin in {f"{stem}.py", f"{stem}/__init__.py"} & self._workspace.sources.keys() - {path}:
            raise Drift(twin, None, f"no such module, since the transform adds {path}", "one")
        if path in self._workspace.sources:
            file = self.file(path)
            if self.outcome.id not in file.authors:
                raise Drift(path, None, "no such file, since the transform adds it", "one")
            return file
        file = self._open(Editor(path, data, self._workspace.runtime))
        file.draft.is_new = True
        self.outcome.sites.append(Site(path, 1))
        return file


def _files_of(module: str, paths: Iterable[str]) -> list[str]:
    file, folder = (module.replace(".", "/") + end for end in (".py", "/"))
    return [path for path in paths if path == file or path.startswith(folder)]

"""The Python files of a tree, each parsed at most once and only when asked for."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import translate

from .editor import Editor


class Workspace:
    def __init__(self, sources: Mapping[str, bytes], runtime_package: str) -> None:
        self.sources = dict(sources)
        self.runtime_package = runtime_package
        self.parsed: dict[str, Editor] = {}
        self._lacking: dict[tuple[str, ...], set[str]] = {}

    def paths(self, *patterns: str) -> list[str]:
        """The files that match an `fnmatch` pattern, less forge's own additions."""
        own = self.runtime_package.replace(".", "/") + "/"
        wanted = re.compile("|".join(map(translate, patterns)))
        return [path for path in self.sources if wanted.match(path) and not path.startswith(own)]

    def mentioning(self, paths: Sequence[str], triggers: Sequence[str]) -> Iterator[str]:
        needles = [trigger.encode() for trigger in triggers]
        # The run that checks a rewrite need not search the unchanged files again.
        lacking = self._lacking.setdefault(tuple(triggers), set())
        for path in paths:
            if path not in lacking and any(map(self.sources[path].__contains__, needles)):
                yield path
            else:
                lacking.add(path)

    def parse(self, path: str) -> Editor:
        if path not in self.parsed:
            self.parsed[path] = Editor(path, self.sources[path], self.runtime_package)
        return self.parsed[path]

    def forget(self, path: str) -> None:
        """Free a file's syntax tree, when going through many."""
        self.parsed.pop(path, None)

    def update(self, path: str, data: bytes) -> None:
        self.sources[path] = data
        self.forget(path)
        for lacking in self._lacking.values():
            lacking.discard(path)

    def copy(self) -> "Workspace":
        return Workspace(self.sources, self.runtime_package)

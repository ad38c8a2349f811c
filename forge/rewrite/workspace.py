"""The Python files of a tree, each parsed at most once and only when asked for."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import translate

from .editor import Editor
from .outline import outline
from .runtime import Runtime


class Workspace:
    def __init__(self, sources: Mapping[str, bytes], runtime: Runtime) -> None:
        self.sources = self.as_read = dict(sources)
        self.runtime = runtime
        self.parsed: dict[str, Editor] = {}
        self._lacking: dict[tuple[str, ...], set[str]] = {}

    def paths(self, *patterns: str) -> list[str]:
        """The files that match an `fnmatch` pattern, less forge's own additions."""
        return self.among(self.sources, *patterns)

    def among(self, paths: Iterable[str], *patterns: str) -> list[str]:
        own = self.runtime.package.replace(".", "/") + "/"
        wanted = re.compile("|".join(map(translate, patterns)))
        return [path for path in paths if wanted.match(path) and not path.startswith(own)]

    def mentioning(self, paths: Sequence[str], triggers: Sequence[str]) -> Iterator[str]:
        needles = [trigger.encode() for trigger in triggers]
        # Accounting for a transform's subject searches the same files again.
        lacking = self._lacking.setdefault(tuple(triggers), set())
        for path in paths:
            if path not in lacking and any(map(self.sources[path].__contains__, needles)):
                yield path
            else:
                lacking.add(path)

    def parse(self, path: str) -> Editor:
        if path not in self.parsed:
            self.parsed[path] = Editor(path, self.sources[path], self.runtime)
        return self.parsed[path]

    def outline(self, path: str, words: Sequence[str]) -> Editor:
        """Whole where a word stands outside functions: there it may be given another name."""
        source = self.sources[path]
        outside = outline(source, lambda function: False)
        if any(word.encode() in outside for word in words):
            return self.parse(path)
        return Editor(path, source, self.runtime).outlined(*words)

    def forget(self, path: str) -> None:
        """Free a file's syntax tree, when going through many."""
        self.parsed.pop(path, None)

    def with_changes(self, changes: Mapping[str, bytes]) -> "Workspace":
        changed = Workspace({**self.sources, **changes}, self.runtime)
        changed.as_read = self.as_read
        changed.parsed = {path: file for path, file in self.parsed.items() if path not in changes}
        return changed

"""Where a missing name seems to have gone. A guess by names, which nothing may act upon."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches

from ..rewrite.index import Index
from ..rewrite.module import Module, module_name
from .mismatch import Mismatch

_MOST = 3


def hints(sources: Mapping[str, bytes], mismatches: Iterable[Mismatch]) -> dict[str, str]:
    """By missing name. It searches all the sources, so ask only for what is shown."""
    taken: dict[str, set[str]] = defaultdict(set)
    for mismatch in (mismatch for mismatch in mismatches if mismatch.is_gone):
        taken[mismatch.missing] |= {*mismatch.names} - {"*"}
    if not taken:
        return {}
    words = {word for name, names in taken.items() for word in (_last(name), *names)}
    search = _Search(sources, words)
    found = {name: "; ".join(search.guesses(name, sorted(names))) for name, names in taken.items()}
    return {name: hint for name, hint in found.items() if hint}


class _Search:
    def __init__(self, sources: Mapping[str, bytes], words: Collection[str]) -> None:
        self._sources, self._index = sources, Index(sources)
        wanted = "|".join(words).encode()
        defining = re.compile(rb"\n(?:class |def |async def |)(%b) ?[(:=\[]" % wanted)
        self._homes: dict[str, set[str]] = defaultdict(set)
        for path, source in sources.items():
            for word in defining.findall(b"\n" + source):
                self._homes[word.decode()].add(module_name(path))

    def guesses(self, name: str, taken: Sequence[str]) -> list[str]:
        owner, _, word = name.rpartition(".")
        if taken:
            return self._for_module(word, taken)
        if not self._index.is_module(owner):
            return self._for_member(owner, word) or self._for_module(word, ())
        close = _close(word, self._defined_in(owner))
        return _among([word], self._homes[word]) + close or self._for_module(word, ())

    def _for_module(self, word: str, taken: Sequence[str]) -> list[str]:
        homes = [self._homes[name] for name in taken]
        if len(homes) > 1 and len(common := set.intersection(*homes)) == 1:
            return [f"{common.pop()} has what is imported from it"]
        together: dict[frozenset[str], list[str]] = defaultdict(list)
        for name in taken:
            together[frozenset(self._homes[name])].append(name)
        if taken:
            return [guess for at, names in together.items() for guess in _among(names, at)]
        namesakes = [module for module in self._index.paths if _last(module) == word]
        # A word such as `utils` names many modules, and tells nothing.
        return [f"there is a module {namesakes[0]}"] if len(namesakes) == 1 else []

    def _for_member(self, owner: str, word: str) -> list[str]:
        kind = self._index.find(owner)
        if not (kind and kind.file and isinstance(kind.node, ast.ClassDef)):
            return []
        neighbours = [
            self._index.file(module)
            for module, path in self._index.paths.items()
            if module.rpartition(".")[0] == kind.file.package
            if word.encode() in self._sources[path]
        ]
        holders = [
            f"{file.name}.{node.name}"
            for file in neighbours
            for node in file.tree.body
            if isinstance(node, ast.ClassDef) and word in file.bound_in(node)
        ]
        return _among([word], holders) + _close(word, _members(kind.file, kind.node))

    def _defined_in(self, module: str) -> list[str]:
        if module not in self._index.paths:
            return []
        file = self._index.file(module)
        is_package = file.package == module  # whose imports are what it offers
        bound = file.bound_in(file.tree).items()
        return [
            w for w, to in bound if is_package or not isinstance(to, str) or to == f"{module}.{w}"
        ]


def _members(file: Module, node: ast.ClassDef) -> set[str]:
    """What the class defines, and what its methods use of `self`, which an outline leaves out."""
    starts = file.line_starts
    end = next((starts[s.lineno - 1] for s in file.tree.body if s.lineno > node.lineno), None)
    code = file.text[starts[node.lineno - 1] : end].decode()
    return {*file.bound_in(node), *re.findall(r"""self(?:\.|, ["'])(\w+)""", code)}


def _among(names: Sequence[str], homes: Collection[str]) -> list[str]:
    what = ", ".join(names)
    if len(homes) < 2:
        return [f"{what} {'is' if len(names) == 1 else 'are'} in {home}" for home in homes]
    shown = ", ".join(sorted(homes)[:_MOST]) + (", ..." if len(homes) > _MOST else "")
    return [f"{len(homes)} candidates for {what}, which may be unrelated: {shown}"]


def _close(word: str, names: Iterable[str]) -> list[str]:
    """Those that begin alike come first: a rename mostly keeps the first word."""
    close = get_close_matches(word, sorted({*names} - {word}), n=10, cutoff=0.6)
    close.sort(key=lambda name: name[:5] != word[:5])
    return [f"a close name is {' or '.join(close[:2])}"] if close else []


def _last(name: str) -> str:
    return name.rpartition(".")[2]

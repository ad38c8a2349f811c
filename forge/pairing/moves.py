"""Where a name that is gone has moved to, by what its code looks like. A person must confirm it."""

import ast
import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from functools import cached_property

from ..rewrite.index import Index
from ..rewrite.module import Module, module_name
from ..rewrite.names import Function

_DEFINITION = re.compile(rb"(?ms)^(?:class|def|async def) (\w+).*?(?=^[\w@]|\Z)")
# A namesake needs less likeness than a stranger, but it needs some: names are used twice.
_ALIKE_IF_NAMESAKE, _ALIKE = 0.5, 0.8


class Moves:
    def __init__(self, before: Mapping[str, bytes], after: Mapping[str, bytes]) -> None:
        self._before, self._after = before, after

    def new_home(self, name: str) -> str | None:
        """The likest definition among those that the earlier release did not have there."""
        if not (old := _words(code_of(self._before, name))):
            return None
        word, likest = name.rpartition(".")[2], dict[str, float]()
        for home, new in self._newcomers.items():
            least = _ALIKE_IF_NAMESAKE if home.endswith(f".{word}") else _ALIKE
            matcher = SequenceMatcher(None, old, new, autojunk=False)
            if matcher.real_quick_ratio() >= least and matcher.quick_ratio() >= least:
                likest[home] = matcher.ratio() - least
        return max((it for it in likest if likest[it] >= 0), key=likest.__getitem__, default=None)

    @cached_property
    def _newcomers(self) -> dict[str, list[str]]:
        known = {name for name, _ in _definitions(self._before)}
        return {name: _words(code) for name, code in _definitions(self._after) if name not in known}


def code_of(sources: Mapping[str, bytes], name: str) -> str:
    """Of a class, a function or a method, by any qualified name that leads to it."""
    found = Index(sources).find(name)
    if not (found and found.file and isinstance(found.node, ast.ClassDef | Function)):
        return ""
    file, kind, line = Module(found.file.path, found.file.data), type(found.node), found.node.lineno
    return file.excerpt(next(it for it in file.near(kind, found.node.name) if it.lineno == line))


def _definitions(sources: Mapping[str, bytes]) -> Iterator[tuple[str, str]]:
    for path, source in sources.items():
        for found in _DEFINITION.finditer(source):
            yield f"{module_name(path)}.{found[1].decode()}", found[0].decode("latin-1")


def _words(code: str) -> list[str]:
    return re.findall(r"\w+", re.sub(r'(?s)""".*?"""|#[^\n]*', "", code))

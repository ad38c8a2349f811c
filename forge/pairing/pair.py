"""A plugin's Python files beside those of the main distribution."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property

from ..rewrite.index import Definition, Index
from ..rewrite.module import Module, module_name
from ..rewrite.names import word_of
from ..target import Companion

_ByWord = dict[str, list[str]]


class Pair:
    def __init__(
        self,
        companion: Companion,
        plugin: Mapping[str, bytes],
        main: Mapping[str, bytes],
        runtime: str,
        refused: Collection[str],
    ) -> None:
        """`runtime` is the package of forge's own helpers, which lie among the main files."""
        self.refused = refused
        self.companion, self.plugin, self.main, self.runtime = companion, plugin, main, runtime
        self.sources = {**main, **plugin}
        self.index = Index(self.sources)
        self.packages = {path.partition("/")[0] for path in main if "/" in path}
        self._whole: dict[str, Module] = {}

    @cached_property
    def files(self) -> list[Module]:
        """The plugin's package."""
        inside = f"{self.companion.package}/"
        return [self.whole(path) for path in sorted(self.plugin) if path.startswith(inside)]

    @property
    def served(self) -> list[Module]:
        """Less the modules of the features that are refused."""
        return [file for file in self.files if self.feature(file.path) not in self.refused]

    def whole(self, path: str) -> Module:
        """The index has only outlines."""
        if path not in self._whole:
            self._whole[path] = Module(path, self.sources[path])
        return self._whole[path]

    def in_full(self, found: Definition) -> Definition:
        if not (found.file and isinstance(found.node, ast.ClassDef | ast.FunctionDef)):
            return found
        file, line = self.whole(found.file.path), found.node.lineno
        nodes = file.each_near(type(found.node), found.node.name)
        return Definition(file, next(node for node in nodes if node.lineno == line))

    def is_upstream(self, name: str) -> bool:
        return name.partition(".")[0] in self.packages and not name.startswith(f"{self.runtime}.")

    def classes(self, kind: Definition) -> Iterator[tuple[Module, ast.ClassDef]]:
        """It and those of its ancestors that can be read, less Protocols, which only describe."""
        for it in self.index.lineage(kind):
            if it.file and isinstance(it.node, ast.ClassDef) and not _is_protocol(it.node):
                yield it.file, it.node

    def homes(self, word: str) -> list[str]:
        """The qualified names of the main distribution's classes that are called so."""
        return [*filter(self.is_upstream, self._headers[0].get(word, ()))]

    def subclasses(self, word: str) -> list[str]:
        """Of both, the classes that name a base which is called so."""
        return self._headers[1].get(word, [])

    def feature(self, path: str) -> str:
        module, features = module_name(path), self.companion.features.items()
        fitting = (it for it, patterns in features if any(fnmatchcase(module, p) for p in patterns))
        return next(fitting, "")

    @cached_property
    def _headers(self) -> tuple[_ByWord, _ByWord]:
        """All classes by their own names, and by those of their bases."""
        named: _ByWord = {}
        derived: _ByWord = {}
        for path, source in self.sources.items():
            for word, bases in re.findall(rb"\nclass (\w+)([^:]*)", b"\n" + source):
                name = f"{module_name(path)}.{word.decode()}"
                named.setdefault(word.decode(), []).append(name)
                for base in re.findall(rb"\w+", bases):
                    derived.setdefault(base.decode(), []).append(name)
        return named, derived


def short(qualified: str) -> str:
    """`Class.name` or `module.name`, which stays the same when the owner moves."""
    return ".".join(qualified.split(".")[-2:])


def name_of(found: Definition | None) -> str:
    """Of a class, a function or a method."""
    if not (found and found.file and (word := getattr(found.node, "name", None))):
        return ""
    assert found.node
    owner = found.file.enclosing(found.node, ast.ClassDef)
    return ".".join([found.file.name, *([owner.name] if owner else []), word])


def _is_protocol(kind: ast.ClassDef) -> bool:
    return "Protocol" in map(word_of, kind.bases)

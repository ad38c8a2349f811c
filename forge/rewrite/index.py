"""Answer questions about a tree's names, without running any of it."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from .module import Module, module_name
from .names import Binding, Function, bindings, import_origin, statements, word_of
from .outline import outline_with


@dataclass(frozen=True)
class Definition:
    """Without a node, it exists, but what it is cannot be read from the source."""

    file: Module | None = None
    node: ast.AST | None = None
    is_instance: bool = False
    """Whether it is an object of the class `node`."""


_OPAQUE = Definition()


class Index:
    def __init__(self, sources: Mapping[str, bytes]) -> None:
        self._sources = sources
        self._files: dict[tuple[str, tuple[str, ...]], Module] = {}
        self._found: dict[str, Definition | None] = {}
        self.paths, self._importable = _modules(tuple(sources))

    def is_module(self, name: str) -> bool:
        return name in self._importable

    def imports(self, qualified: str) -> bool:
        """Whether importing this would work, as far as it is in the tree."""
        module, _, name = qualified.rpartition(".")
        if name == "*":
            return self.is_module(module) or not self.is_module(module.partition(".")[0])
        if self.is_module(module.partition(".")[0]) and not self.is_module(module):
            return False
        source, word = self._sources.get(self.paths.get(module, ""), b""), name.encode()
        if re.search(rb"\n(?:class|def) %b[(:]" % re.escape(word), source):  # spares most parses
            return True
        return self.find(qualified) is not None

    def find(self, qualified: str) -> Definition | None:
        """A module, or what a module or class has under a name. None if there is no such thing."""
        if qualified not in self._found:
            self._found[qualified] = _OPAQUE  # imports may run in a circle
            self._found[qualified] = self._find(qualified)
        return self._found[qualified]

    def _find(self, qualified: str) -> Definition | None:
        owner, _, name = qualified.rpartition(".")
        if self.is_module(qualified) or not self.is_module(qualified.partition(".")[0]):
            return _OPAQUE
        if self.is_module(owner):
            return self._in_module(owner, name) if owner in self.paths else None
        outer = self.find(owner)
        if outer and isinstance(outer.node, ast.ClassDef):
            return self.member(outer, name) or self._attribute(outer, name)
        return outer and _OPAQUE

    def member(
        self, kind: Definition, name: str, *, inherited: bool = False, surely: bool = False
    ) -> Definition | None:
        """What a class or its ancestors define. `surely` stops at one that is not in the tree."""
        for ancestor in self.lineage(kind)[inherited:]:
            if ancestor.file and isinstance(ancestor.node, ast.ClassDef):
                if name in ancestor.file.bound_in(ancestor.node):
                    return _defined(ancestor.file, ancestor.node, name)
            elif surely:
                break
        return None

    def has_own(self, kind: Definition, name: str) -> bool:
        """Whether the class itself defines the name, or its methods assign it to their object."""
        if not (kind.file and isinstance(kind.node, ast.ClassDef)):
            return False
        return name in kind.file.bound_in(kind.node) or self._assigns(kind, name)

    def lineage(self, kind: Definition, depth: int = 0) -> list[Definition]:
        """The class and its ancestors, in the order of look-up."""
        if not (kind.file and isinstance(kind.node, ast.ClassDef)) or depth > 20:
            return [_OPAQUE]
        line = [Definition(kind.file, kind.node)]
        for base in kind.node.bases:
            name = kind.file.resolve(base.value if isinstance(base, ast.Subscript) else base)
            if name not in ("object", "abc.ABC", "typing.Generic", "typing.Protocol"):
                line += self.lineage((name and self.find(name)) or _OPAQUE, depth + 1)
        return [ancestor for at, ancestor in enumerate(line) if ancestor not in line[at + 1 :]]

    def calls_of(self, method: str, packages: Collection[str]) -> Iterator[ast.Call]:
        """Every call of a method of this name in those packages, on whatever object."""
        words = f".{method}(", f'"{method}"'
        for module, path in self.paths.items():
            if method.encode() not in (source := self._sources[path]):  # one pass for most files
                continue
            if module.partition(".")[0] in packages and any(w.encode() in source for w in words):
                for call in self.file(module, *words).near(ast.Call, *words):
                    if getattr(call.func, "attr", None) == method:
                        yield call
                    elif any(keyword.arg in ("args", "kwargs") for keyword in call.keywords):
                        yield from (it for name, it in forwarded(call) if name == method)

    def file(self, module: str, *words: str) -> Module:
        """Only its outline, and the functions that hold one of these words."""
        if (module, words) not in self._files:
            path = self.paths[module]
            source = self._sources[path]
            self._files[module, words] = _outlined(path, source, outline_with(source, words))
        return self._files[module, words]

    def _in_module(self, module: str, name: str) -> Definition | None:
        file = self.file(module)
        running, bound = _running(file)
        if name not in bound:
            if "__getattr__" in bound and re.search(rb"\b%b\b" % name.encode(), file.data):
                return _OPAQUE
            return next(
                filter(None, (self.find(f"{o}.{name}") for o in _stars(file, running))), None
            )
        match value := bound[name]:
            case str() if value == f"{module}.{name}":
                return _defined(file, running, name)
            case str():
                return self.find(value) or _OPAQUE
            case ast.Call(func) if (kind := self.find(file.resolve(func) or "")) and kind.node:
                is_class = isinstance(kind.node, ast.ClassDef)
                return Definition(kind.file, kind.node, is_instance=True) if is_class else _OPAQUE
            case ast.expr():
                return ((alias := file.resolve(value)) and self.find(alias)) or Definition(
                    file, value
                )
        return _OPAQUE

    def _attribute(self, kind: Definition, name: str) -> Definition | None:
        """What the methods of a class or its ancestors assign to their object."""
        return _OPAQUE if any(self._assigns(it, name) for it in self.lineage(kind)) else None

    def _assigns(self, kind: Definition, name: str) -> bool:
        if not (kind.file and isinstance(kind.node, ast.ClassDef)):
            return False
        # The usual places first, which spares parsing each method that only reads it.
        plain, data = (f"self.{name} = ", f"self.{name}: "), kind.file.data
        searches: list[tuple[tuple[str, ...], ...]] = [(("def __init__(",), plain), (plain, plain)]
        if re.search(rb"\.%b\b(?!\()" % name.encode(), data):
            searches.append(((f".{name}",), (f".{name}",)))
        for functions, words in searches:
            if any(word.encode() in data for word in words):
                file = self.file(kind.file.name, *functions)
                nodes = file.near(ast.Attribute, *words)
                if any(_is_assigned(file, node, kind.node.name, name) for node in nodes):
                    return True
        return False


# Each transform and each check has an index of its own, and they ask after the same files.
@lru_cache(maxsize=1024)
def _outlined(path: str, source: bytes, outline: bytes) -> Module:
    return Module(path, source).outlined_as(outline)


@lru_cache(maxsize=1024)
def _running(file: Module) -> tuple[ast.Module, dict[str, Binding]]:
    """The statements that run, and what they bind."""
    running = ast.Module([s for s in file.tree.body if not _is_for_type_checkers(s)], [])
    return running, bindings(running, file.name, file.package)


@lru_cache(maxsize=4)
def _modules(paths: tuple[str, ...]) -> tuple[dict[str, str], set[str]]:
    """Each module's path, and all that can be imported: packages need no file."""
    by_name = {module_name(path): path for path in paths}
    packages = {name.rpartition(".")[0] for name in by_name}
    return by_name, {*by_name, *(prefix for name in packages for prefix in prefixes(name))}


def prefixes(module: str) -> list[str]:
    parts = module.split(".")
    return [".".join(parts[: at + 1]) for at in range(len(parts))]


def _is_assigned(file: Module, node: ast.Attribute, kind: str, name: str) -> bool:
    match node:
        case ast.Attribute(ast.Name("self"), attr, ast.Store()) if attr == name:
            owner = file.enclosing(node, ast.ClassDef)
            return owner is not None and owner.name == kind
    return False


def _defined(file: Module, scope: ast.AST, name: str) -> Definition:
    found = [
        statement
        for statement in statements(scope)
        if isinstance(statement, ast.ClassDef | Function) and statement.name == name
        if "typing.overload" not in map(file.resolve, statement.decorator_list)
    ]
    return Definition(file, found[0]) if len(found) == 1 else _OPAQUE


def forwarded(call: ast.Call) -> Iterator[tuple[str, ast.Call]]:
    """The method and the call that `remote("method", args=(...), kwargs={...})` leads to."""
    options = {keyword.arg: keyword.value for keyword in call.keywords}
    method = call.args[0] if call.args else options.get("method")
    if isinstance(method, ast.Constant) and isinstance(method.value, str):
        places, named = options.get("args", ast.Tuple([])), options.get("kwargs", ast.Dict([], []))
        unknown = [ast.Starred(call)]
        arguments = [*getattr(places, "elts", unknown), *(unknown if call.args[2:] else ())]
        if isinstance(named, ast.Dict):
            words = [word_of(key) if key else None for key in named.keys]
        else:
            words = [keyword.arg for keyword in getattr(named, "keywords", ())] or [None]
        yield method.value, ast.Call(call.func, arguments, [ast.keyword(it, named) for it in words])


def _stars(file: Module, scope: ast.Module) -> Iterator[str]:
    for statement in statements(scope):
        if isinstance(statement, ast.ImportFrom) and statement.names[0].name == "*":
            yield import_origin(statement, file.package)


def _is_for_type_checkers(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.If) or statement.orelse:
        return False
    return ast.unparse(statement.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING")

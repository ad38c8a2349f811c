"""The classes that a transform hooks in must fit the classes that they extend and use.

A Protocol of the runtime whose docstring is a qualified name in backticks stands for that class.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from functools import cache

from ..rewrite.index import Definition, Index
from ..rewrite.module import Module
from ..rewrite.names import Function, word_of
from ..rewrite.outcome import Drift, Extension
from ..rewrite.syntax import find, parameters

_STANDS_FOR = re.compile(r"`([\w.]+)`")


def needs(helpers: Mapping[str, bytes]) -> Iterator[str]:
    """The members of their Protocols that these helpers use, as `Context.needs` takes them."""
    used = {word for source in helpers.values() for word in _attributes(source)}
    for path, source in helpers.items():
        yield from (need for name, need in _declared(path, source) if name in used)


def hidden(extension: Extension, helpers: Mapping[str, bytes], index: Index) -> Iterator[Drift]:
    """What a behaviour defines and upstream has too, unless it goes on to upstream's."""
    kind, behaviour = index.find(extension.kind), index.find(extension.base)
    if not (kind and behaviour):
        return  # which the check of the imports reports
    own = [it for it in index.lineage(behaviour) if it.file and it.file.path in helpers]
    package = extension.kind.partition(".")[0]
    theirs = [it for it in index.lineage(kind) if it.file and it.file.name.startswith(package)]
    theirs = [it for it in theirs if it.file and it.file.path not in helpers]
    for name in sorted({name for it in own for name in _new_members(it, helpers)}):
        for other in theirs:
            assert other.file
            assert isinstance(other.node, ast.ClassDef)
            if index.has_own(other, name):
                expected = f"no {other.node.name}.{name}, since {extension.base} defines it"
                yield Drift(other.file.path, other.node.lineno, expected, "one")


@cache
def _attributes(source: bytes) -> set[str]:
    return set(re.findall(r"\.(\w+)", source.decode()))


@cache
def _declared(path: str, source: bytes) -> list[tuple[str, str]]:
    if b"Protocol" not in source:
        return []
    return [
        (name, f"{owner[1]}.{name}{_parameters(member)}")
        for kind in Module(path, source).near(ast.ClassDef, "(Protocol):")
        if "Protocol" in map(word_of, kind.bases)
        if (owner := _STANDS_FOR.fullmatch(ast.get_docstring(kind) or ""))
        for member in kind.body
        if (name := _name(member))
    ]


def _name(member: ast.stmt) -> str | None:
    match member:
        case ast.FunctionDef(name) | ast.AnnAssign(ast.Name(name)) | ast.Assign([ast.Name(name)]):
            return name
    return None


def _parameters(member: ast.stmt) -> str:
    if not isinstance(member, ast.FunctionDef) or member.decorator_list:
        return ""
    more = ["..."] if member.args.vararg or member.args.kwarg else []
    by_position = len(member.args.posonlyargs)
    names = ["_"] * by_position + parameters(member)[by_position:]
    return f"({','.join([*names, *more])})"


def _new_members(kind: Definition, helpers: Mapping[str, bytes]) -> Iterator[str]:
    assert kind.file
    assert isinstance(kind.node, ast.ClassDef)
    whole = _whole(kind.file.path, helpers[kind.file.path])[kind.node.name]
    if "Protocol" in map(word_of, whole.bases):
        return
    for member in whole.body:
        name = _name(member)
        goes_on = isinstance(member, Function) and f"super().{name}(" in ast.unparse(member)
        yield from [name] if name and not goes_on else []
    # `self.count += 1` goes on from upstream's value.
    changed = [it.target for it in find(whole, ast.AugAssign)]
    for target in find(whole, ast.Attribute):
        is_set = isinstance(target.ctx, ast.Store) and target not in changed
        if is_set and word_of(target.value) == "self":
            yield target.attr


@cache
def _whole(path: str, source: bytes) -> dict[str, ast.ClassDef]:
    """The index has only outlines."""
    return {it.name: it for it in Module(path, source).tree.body if isinstance(it, ast.ClassDef)}

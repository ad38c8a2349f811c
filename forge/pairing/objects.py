"""What a plugin uses of the main distribution's objects. The type checker knows their classes."""

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..rewrite.index import Definition
from ..rewrite.module import Module
from ..rewrite.names import word_of
from . import annotating, checker
from .checker import Diagnostic
from .fit import Misfit
from .guards import is_asked_for, is_guarded, is_tried
from .pair import Pair, name_of

_GONE = "missing-attribute"
_NONE = "unsupported-operator"
_UNBOUND = (
    *("missing-argument", "parameter-already-assigned", "positional-only-parameter-as-kwarg"),
    *("too-many-positional-arguments", "unknown-argument"),
)
_LACKS = (
    re.compile(r"(?:Object of type|Class) `(?P<type>.+)` has no attribute `(?P<word>\w+)`"),
    re.compile(r"Unresolved attribute `(?P<word>\w+)` on type `(?P<type>.+)`"),
)
_CLASS = re.compile(r"\(?(?:type\[|<class ')?(?:[\w.]+\.)?(\w+)")
_METHOD = re.compile(r"(.+) (?:of|to) (?:bound method|function) `(\w+)\.(\w+)`")


@contextmanager
def checking(pair: Pair, scratch: Path) -> Iterator[Callable[[], Iterator[tuple[Module, Misfit]]]]:
    """The checker runs beside the caller, until that asks for what it has found."""
    objects = _Objects(pair)
    ours = {file.path: annotating.annotated(file, objects.usual) for file in pair.served}
    sources = {**pair.sources, **ours, **annotating.declarations(objects.usual)}
    with checker.started(scratch, sources, ours, (_GONE, _NONE, *_UNBOUND)) as findings:
        yield lambda: ((pair.whole(it.path), m) for it in findings() for m in objects.misfits(it))


class _Objects:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        # A class that has moved must not go unchecked.
        self._messages = {
            home: variables
            for name, variables in pair.companion.messages.items()
            for home in pair.homes(name.rpartition(".")[2])
            if (found := pair.index.find(name)) is None or name_of(found) == home
        }
        self.usual = {word: kind for kind, words in self._messages.items() for word in words}

    def misfits(self, finding: Diagnostic) -> Iterator[Misfit]:
        file = self._pair.whole(finding.path)
        check = {_GONE: self._gone, _NONE: self._now_optional}.get(finding.rule, self._unbound)
        return check(file, finding)

    def _gone(self, file: Module, finding: Diagnostic) -> Iterator[Misfit]:
        if not (lack := next(filter(None, (it.match(finding.message) for it in _LACKS)), None)):
            return
        word = lack["word"]
        for node in file.near(ast.expr, word):
            if node.lineno != finding.line or _member(node) != word:
                continue
            if is_asked_for(file, node, word) or is_guarded(file, node, "AttributeError"):
                continue
            owner, kind = self._class(file, node, lack["type"])
            if not owner or self._is_below(kind, word):
                continue
            # Of a message, a field that is read with a default or that is set must be there too.
            is_lenient = isinstance(node, ast.Call) and node.args[2:]
            is_own = isinstance(getattr(node, "ctx", None), ast.Store) and self._is_read(word)
            if owner in self._messages or not (is_lenient or is_own):
                yield node, f"{owner}.{word}", ""

    def _unbound(self, file: Module, finding: Diagnostic) -> Iterator[Misfit]:
        """`fit` has the calls by name and through `super()`, and sees through decorators."""
        if not (method := _METHOD.match(finding.message)):
            return
        reason, kind, word = method.groups()
        for home in self._pair.homes(kind)[:1]:
            for call in file.near(ast.Call, f".{word}("):
                is_here = call.lineno <= finding.line <= (call.end_lineno or 0)
                if is_here and word_of(call.func) == word and _is_on_object(file, call):
                    problem = f"the call does not bind: {reason[0].lower()}{reason[1:]}"
                    yield from [] if is_tried(file, call) else [(call, f"{home}.{word}", problem)]

    def _now_optional(self, file: Module, finding: Diagnostic) -> Iterator[Misfit]:
        for node in file.near(ast.Attribute, *self.usual) if "| None`" in finding.message else ():
            outer, kind = file.parent(node), self.usual.get(word_of(node.value) or "")
            if kind and isinstance(outer, ast.BinOp | ast.Compare) and outer.lineno == finding.line:
                yield node, f"{kind}.{node.attr}", "it may be None, and is computed with"

    def _class(self, file: Module, node: ast.expr, type: str) -> tuple[str, str]:
        """The main distribution's class that lacks the member, and the word for the object's."""
        word = found[1] if (found := _CLASS.match(type)) else ""
        if word == "Self" and (kind := file.enclosing(node, ast.ClassDef)):
            lineage = (Definition(*it) for it in self._pair.classes(Definition(file, kind)))
            return next(filter(self._pair.is_upstream, map(name_of, lineage)), ""), kind.name
        if word in (it.name for it in file.tree.body if isinstance(it, ast.ClassDef)):
            return "", word
        homes = self._pair.homes(word)
        return max(homes, key=self._messages.__contains__, default=""), word

    def _is_below(self, kind: str, word: str) -> bool:
        """Whether a subclass has the member. The object may well be one of those."""
        return any(self._pair.index.find(f"{it}.{word}") for it in self._pair.subclasses(kind))

    def _is_read(self, word: str) -> bool:
        """Whether the plugin itself has a use for an attribute that it gives to an object."""
        reading = re.compile(rb"""[."']%b\b(?! = )""" % word.encode())
        return any(map(reading.search, self._pair.plugin.values()))


def _member(node: ast.expr) -> str | None:
    match node:
        case ast.Attribute(_, word):
            return word
        case ast.Call(ast.Name("getattr"), [_, ast.Constant(str(word)), *_]):
            return word
    return None


def _is_on_object(file: Module, call: ast.Call) -> bool:
    is_inherited = ast.unparse(call.func).startswith("super().")
    return not (is_inherited or file.resolve(call.func))

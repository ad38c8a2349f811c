"""The functions that a plugin overrides or replaces. Its own are mostly edited copies of them."""

import ast
import re
from collections.abc import Iterator

from ..rewrite.branches import running
from ..rewrite.effects import effective
from ..rewrite.index import Definition
from ..rewrite.meaning import digest, fingerprint
from ..rewrite.module import Located, Module
from ..rewrite.names import Function, statements, word_of
from ..rewrite.signatures import decorators
from ..rewrite.syntax import find, parameters
from .duties import Duty
from .pair import Pair, name_of, short

_Code = tuple[Module, Function]
_PATCH = re.compile(rb"(?m)^\s*(?!self\.)([\w.]+\.\w+)(?:: .+)? =")
_BINDINGS = {"classmethod", "property", "staticmethod"}


def duties(pair: Pair) -> Iterator[Duty]:
    originals = _Originals(pair)
    for file in pair.served:
        for kind in file.near(ast.ClassDef, "class "):
            yield from originals.overridden(file, kind)
        yield from originals.patched(file)
    for ours, theirs in pair.companion.copies.items():
        yield from (duty for one in theirs for duty in originals.copied(ours, one))


class _Originals:
    def __init__(self, pair: Pair) -> None:
        self._pair, self._decide = pair, pair.companion.on_its_device
        self._fingerprints: dict[Function, str] = {}

    def overridden(self, file: Module, node: ast.ClassDef) -> Iterator[Duty]:
        """Also a method with no original: it may have had one, and is then called no more."""
        kind = Definition(file, node)
        for home, owner in self._pair.classes(kind) if node.bases else ():
            if owner is node or home.name.startswith(f"{self._pair.runtime}."):
                for method in _methods(self._pair.in_full(Definition(home, owner))):
                    code = self._inherited(kind, method.name)
                    if code and not re.search(rf"super\(.*\)\.{method.name}\(", home.code(method)):
                        code = self._with_helpers(code, kind)
                    place = method if owner is node else node
                    yield self._duty(f"{node.name}.{method.name}", file, place, code)

    def patched(self, file: Module) -> Iterator[Duty]:
        for node, name in _assigned(file):
            if not self._pair.is_upstream(name):
                continue
            found, owner = map(self._pair.index.find, (name, name.rpartition(".")[0]))
            # Where it is defined counts too: a patch of a name that is only passed on is in vain.
            home = name_of(found)
            if found and isinstance(found.node, ast.ClassDef):
                yield Duty(short(name), file.path, node.lineno, home, digest([home]), f"# {home}")
            else:
                code = self._function(found)
                if not self._is_wrapped(file, node, home):
                    code = self._with_helpers(code, owner)
                # No other check knows the replacement, and callers may pass these by name.
                names = [word for _, function in code[:1] for word in parameters(function)]
                yield self._duty(short(name), file, node, code, home, *names)

    def copied(self, ours: str, theirs: str) -> Iterator[Duty]:
        copy, original = map(self._pair.index.find, (ours, theirs))
        if copy and copy.file and isinstance(copy.node, ast.ClassDef):
            for method in _methods(copy):
                code = self._inherited(original, method.name) if original else []
                key = f"{copy.node.name}.{method.name}"
                yield self._duty(key, copy.file, method, self._with_helpers(code, original))
        elif copy and copy.file and isinstance(copy.node, Function):
            code = self._with_helpers(self._function(original), None)
            yield self._duty(short(ours), copy.file, copy.node, code)

    def _is_wrapped(self, file: Module, patch: Located, original: str) -> bool:
        """Whether the function that is put in the original's place calls it."""
        word = word_of(getattr(file.statement(patch), "value", patch))
        wrappers = (it for it in file.tree.body if isinstance(it, Function) and it.name == word)
        calls = (call for wrapper in wrappers for call in find(wrapper, ast.Call))
        called = (self._pair.index.find(file.resolve(call.func) or "") for call in calls)
        return original in map(name_of, called)

    def _duty(self, key: str, file: Module, at: Located, code: list[_Code], *more: str) -> Duty:
        if not code:
            return Duty(key, file.path, at.lineno)
        form = digest([*(self._fingerprint(*it) for it in code), *more])
        text = "\n".join(home.excerpt(function) for home, function in code)
        return Duty(key, file.path, at.lineno, name_of(Definition(*code[0])), form, text)

    def _fingerprint(self, file: Module, function: Function) -> str:
        """A stub has nothing to copy, and other checks see to it that the signatures fit."""
        if function not in self._fingerprints:
            body = "" if is_stub(function) else fingerprint(file, function, self._decide)
            binding = sorted(_BINDINGS & decorators(function))
            self._fingerprints[function] = " ".join([*binding, body])
        return self._fingerprints[function]

    def _function(self, found: Definition | None) -> list[_Code]:
        whole = self._pair.in_full(found or Definition())
        is_upstream = whole.file and self._pair.is_upstream(whole.file.name)
        if whole.file and is_upstream and isinstance(whole.node, Function):
            return [(whole.file, whole.node)]
        return []

    def _inherited(self, kind: Definition, name: str) -> list[_Code]:
        """Upstream's nearest. A property has several functions."""
        for file, node in self._pair.classes(kind):
            if self._pair.is_upstream(file.name) and name in file.bound_in(node):
                methods = _methods(self._pair.in_full(Definition(file, node)))
                return [(self._pair.whole(file.path), it) for it in methods if it.name == name]
        return []

    def _with_helpers(self, code: list[_Code], kind: Definition | None) -> list[_Code]:
        """And what it leaves a part of its work to: methods, its module, and the shared code."""
        found = [*code]
        for file, function in found:
            for node in running(ast.Module(function.body, []), self._decide):
                found += [it for it in self._helper(file, node, kind) if it not in found]
        return found

    def _helper(self, file: Module, node: ast.AST, kind: Definition | None) -> list[_Code]:
        near = tuple(f"{it}." for it in (file.name, *self._pair.companion.shared_code))
        match node:
            case ast.Attribute(ast.Name("self" | "cls"), name, ast.Load()) if kind and kind.node:
                return self._function(self._pair.index.member(kind, name))
            case ast.Call(called) if (name := file.resolve(called) or "").startswith(near):
                found = self._function(self._pair.index.find(name))
                return [it for it in found if f"{it[0].name}.".startswith(near)]
        return []


def _methods(kind: Definition) -> list[Function]:
    assert kind.node
    return [it for it in statements(kind.node) if isinstance(it, Function)]


def _assigned(file: Module) -> Iterator[tuple[Located, str]]:
    words = {*map(bytes.decode, _PATCH.findall(file.text))}
    for node in file.near(ast.expr, *words, "setattr("):
        match node:
            case ast.Attribute(owner, word, ast.Store()) | ast.Call(
                ast.Name("setattr"), [owner, ast.Constant(str(word)), _]
            ) if name := file.resolve(owner):
                yield node, f"{name}.{word}"


def is_stub(function: Function) -> bool:
    match effective(function.body):
        case [] | [ast.Return(None | ast.Constant(None))]:
            return True
        case [ast.Raise(ast.expr() as error)]:
            return word_of(getattr(error, "func", error)) == "NotImplementedError"
    return False

"""What the main distribution asks of the plugin's classes, and they do not provide."""

import ast
from collections.abc import Iterator
from fnmatch import fnmatchcase
from inspect import Parameter

from ..rewrite.index import Definition, forwarded
from ..rewrite.meaning import digest
from ..rewrite.module import Module, module_name
from ..rewrite.names import Function, word_of
from ..rewrite.signatures import misfit, signature
from ..target import LoadedClass
from .duties import Duty
from .originals import is_stub
from .pair import Pair, name_of

_SPREAD = {Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD}


def duties(pair: Pair) -> Iterator[Duty]:
    for file in pair.served:
        for node in file.near(ast.ClassDef, "def __init__("):
            yield from _parameters(pair, Definition(file, node))
    for loaded in pair.companion.loaded_classes:
        if (kind := pair.index.find(loaded.name)) and isinstance(kind.node, ast.ClassDef):
            yield from _calls(pair, loaded, kind)


def _parameters(pair: Pair, kind: Definition) -> Iterator[Duty]:
    """Upstream makes a subclass as it would make the base, with any of that one's parameters."""
    own, base = (pair.index.member(kind, "__init__", inherited=it) for it in (False, True))
    actual, wanted = (signature(pair.index, it, is_bound=True) for it in (own, base))
    if not (own and base and actual and wanted and pair.is_upstream(name := name_of(base))):
        return
    if not any(it.kind is Parameter.VAR_KEYWORD for it in actual.parameters.values()):
        for word, parameter in wanted.parameters.items():
            if word not in actual.parameters and parameter.kind not in _SPREAD:
                problem = f"the plugin's constructor does not take its parameter {word!r}"
                yield _duty(kind, f"__init__({word})", name, problem, _code(pair, base), "")


def _calls(pair: Pair, loaded: LoadedClass, kind: Definition) -> Iterator[Duty]:
    wrapper = pair.index.find(loaded.wrapper) if loaded.wrapper else None
    for file, call, method, given in _asked(pair, loaded):
        is_outside = wrapper and wrapper.file and wrapper.file.path != file.path
        if wrapper and is_outside and method != "__init__" and pair.index.member(wrapper, method):
            continue
        answer = _answer(pair, kind, method)
        if problem := _shortfall(pair, answer, given):
            asked = f"# {file.path}\n{ast.unparse(call)}\n"
            is_default = answer and pair.is_upstream(name_of(answer))
            default = _code(pair, answer) if answer and is_default else ""
            # A call that has never been answered matters anew once another function makes it.
            caller = next((it.name for it in file.ancestors(call) if isinstance(it, Function)), "")
            keywords = ",".join(sorted(it.arg or "" for it in given.keywords))
            shape = f"{caller} {bool(answer)} {len(given.args)} {keywords}"
            name = f"{loaded.name}.{method}"
            yield _duty(kind, f"{method}()", name, problem, asked + default, shape)


def _asked(pair: Pair, loaded: LoadedClass) -> Iterator[tuple[Module, ast.expr, str, ast.Call]]:
    """Each place, with the method that it calls and the arguments that this gets."""
    near = [*(f"{it}." for it in loaded.held_in), *filter(None, [loaded.made_by, loaded.made_with])]
    for path in filter(lambda it: pair.is_upstream(module_name(it)), pair.main):
        is_near = any(fnmatchcase(path, pattern) for pattern in loaded.files)
        words = [*loaded.forwarders, *(near if is_near else ())]
        if words and any(word.encode() in pair.main[path] for word in words):
            file = pair.index.file(module_name(path), *words)
            for node in file.near(ast.expr, *words):
                yield from ((file, node, *it) for it in _meant(loaded, node, is_near))


def _meant(loaded: LoadedClass, node: ast.expr, is_near: bool) -> Iterator[tuple[str, ast.Call]]:
    match node:
        case ast.Call(called) if word_of(called) in loaded.forwarders:
            yield from forwarded(node)
        case ast.Call(ast.Attribute(owner, method)) if ast.unparse(owner) in loaded.held_in:
            yield from [(method, node)] if is_near else []
        case ast.Call(called) if is_near and word_of(called) == loaded.made_by:
            yield "__init__", node
        case ast.Call(ast.Name("dict")) | ast.Dict() if is_near:
            words = [word_of(it) for it in getattr(node, "keys", ()) if it]
            words += [it.arg for it in getattr(node, "keywords", ())]
            # One at a time, since the caller takes some out again.
            for word in words if loaded.made_with in words else ():
                yield "__init__", ast.Call(node, [ast.Starred(node)], [ast.keyword(word, node)])


def _answer(pair: Pair, kind: Definition, method: str) -> Definition | None:
    for file, node in pair.classes(kind):
        if method in file.bound_in(node):
            return pair.index.member(Definition(file, node), method)
    return None


def _shortfall(pair: Pair, answer: Definition | None, call: ast.Call) -> str:
    if answer is None:
        return "it is called on the plugin's class, which lacks it"
    if (wanted := signature(pair.index, answer, is_bound=True)) and misfit(wanted, call):
        return f"the plugin's class does not take the call: {misfit(wanted, call)}"
    whole = pair.in_full(answer)
    if whole.file and isinstance(whole.node, Function) and pair.is_upstream(whole.file.name):
        raises = is_stub(whole.node) and isinstance(whole.node.body[-1], ast.Raise)
        if raises or _is_overridden(pair, whole.file, whole.node.name):
            return "it is called on the plugin's class, which has only the base's stand-in for it"
    return ""


def _is_overridden(pair: Pair, base: Module, method: str) -> bool:
    """A default is not enough for every device if upstream's own classes go beyond it."""
    folder, definition = base.package.replace(".", "/") + "/", f"def {method}(".encode()
    beside = (path for path in pair.main if path.startswith(folder) and path != base.path)
    return any(definition in pair.main[path] for path in beside)


def _code(pair: Pair, found: Definition) -> str:
    whole = pair.in_full(found)
    return whole.file.excerpt(whole.node) if whole.file and isinstance(whole.node, Function) else ""


def _duty(kind: Definition, what: str, original: str, problem: str, code: str, shape: str) -> Duty:
    assert kind.file
    assert isinstance(kind.node, ast.ClassDef)
    key, place = f"{kind.node.name}.{what}", (kind.file.path, kind.node.lineno)
    return Duty(key, *place, original, digest([key, shape]), code, problem)

"""Whether a plugin's calls and subclasses fit the code that they call and derive from."""

import ast
from collections.abc import Collection, Iterator
from inspect import Parameter, Signature

from ..rewrite.index import Definition, Index
from ..rewrite.module import Located, Module
from ..rewrite.names import Function, qualified_imports, word_of
from ..rewrite.signatures import decorators, misfit, of_call, signature
from . import imports
from .guards import is_tried
from .pair import name_of

# The place, the name that it does not fit, and why.
Misfit = tuple[Located, str, str]
_SPREAD = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def misfits(file: Module, index: Index, packages: Collection[str]) -> Iterator[Misfit]:
    """With the code of these packages."""

    def is_theirs(name: str) -> bool:
        return name.partition(".")[0] in packages

    for call in file.near(ast.Call, "super()", *_names_from(file, packages)):
        if (name := file.resolve(call.func)) and is_theirs(name):
            yield from _call(file, call, name, of_call(index, name))
        elif is_theirs(name := name_of(inherited := _through_super(file, call, index))):
            yield from _call(file, call, name, signature(index, inherited, is_bound=True))

    for node in file.tree.body:
        if isinstance(node, ast.ClassDef) and node.bases:
            kind = Definition(file, node)
            for method in (statement for statement in node.body if isinstance(statement, Function)):
                if is_theirs(name_of(base := index.member(kind, method.name, inherited=True))):
                    yield from _override(file, method, base, index, packages)
            for name in filter(is_theirs, map(name_of, _abstract(kind, index))):
                yield node, name, f"{node.name} does not implement this abstract method"


def _names_from(file: Module, packages: Collection[str]) -> list[str]:
    return [
        alias.asname or alias.name
        for node in imports.statements(file)
        for alias, name in zip(node.names, qualified_imports(node, file.package), strict=True)
        if name.partition(".")[0] in packages
    ]


def _through_super(file: Module, call: ast.Call, index: Index) -> Definition | None:
    match call.func:
        case ast.Attribute(ast.Call(ast.Name("super"), []), name):
            if node := file.enclosing(call, ast.ClassDef):
                return index.member(Definition(file, node), name, inherited=True, surely=True)
    return None


def _call(file: Module, call: ast.Call, name: str, wanted: Signature | None) -> Iterator[Misfit]:
    if wanted and misfit(wanted, call) and not is_tried(file, call):
        yield call, name, f"the call does not bind: {'; '.join(_reasons(wanted, call))}"


def _reasons(wanted: Signature, call: ast.Call) -> Iterator[str]:
    """Binding stops at the first fault, and a message may have lost several fields."""
    takes_any = any(p.kind is Parameter.VAR_KEYWORD for p in wanted.parameters.values())
    kept = [k for k in call.keywords if takes_any or k.arg in (None, *wanted.parameters)]
    if reason := misfit(wanted, ast.Call(call.func, call.args, kept)):
        yield reason
    if unknown := [repr(keyword.arg) for keyword in call.keywords if keyword not in kept]:
        yield f"got an unexpected keyword argument {', '.join(unknown)}"


def _override(
    file: Module, method: Function, base: Definition | None, index: Index, packages: Collection[str]
) -> Iterator[Misfit]:
    """An override must take the least call of what it overrides, and each that is really made."""
    wanted = signature(index, base, is_bound=True)
    actual = signature(index, Definition(file, method), is_bound=True)
    if not (wanted and actual) or method.name.startswith("__"):
        return
    parameters = list(wanted.parameters.values())
    if any(parameter.kind in _SPREAD for parameter in parameters):
        return
    reason = _refusal(actual, [p for p in parameters if p.default is Parameter.empty])
    if not reason and _refusal(actual, parameters):
        calls = index.calls_of(method.name, packages)
        calls = (
            call
            for call in calls
            if _may_reach(call, name_of(base), actual) and not misfit(wanted, call)
        )
        reason = next(filter(None, (misfit(actual, call) for call in calls)), None)
    if reason:
        theirs, ours = (f"({', '.join(it.parameters)})" for it in (wanted, actual))
        problem = f"upstream's takes {theirs}, and the plugin's override takes {ours}"
        yield method, name_of(base), f"{problem}; a call of it fails: {reason}"


def _may_reach(call: ast.Call, method: str, actual: Signature) -> bool:
    """A keyword tells; by places alone, the object must also be named like the class."""
    receiver = (word_of(getattr(call.func, "value", call)) or "").strip("_").split("_")[-1]
    is_alike = receiver and receiver.lower() in method.split(".")[-2].lower()
    return bool(is_alike) or any(k.arg not in (None, *actual.parameters) for k in call.keywords)


def _refusal(actual: Signature, given: list[Parameter]) -> str | None:
    """Why it takes these neither by place nor by name."""
    names = {p.name: ast.keyword(p.name, ast.Name(p.name)) for p in given}
    places = [p.name for p in given if p.kind is not Parameter.KEYWORD_ONLY]
    rest = [keyword for name, keyword in names.items() if name not in places]
    by_place = ast.Call(ast.Name(""), [*map(ast.Name, places)], rest)
    return misfit(actual, by_place) and misfit(
        actual, ast.Call(ast.Name(""), [], [*names.values()])
    )


def _abstract(kind: Definition, index: Index) -> Iterator[Definition]:
    lineage = index.lineage(kind)
    classes = [ancestor.node for ancestor in lineage if isinstance(ancestor.node, ast.ClassDef)]
    marks = [{*map(word_of, c.bases), *(word_of(k.value) for k in c.keywords)} for c in classes]
    if "ABC" in marks[0] or not any({"ABC", "ABCMeta"} & mark for mark in marks):
        return
    names = {s.name for node in classes for s in node.body if _is_abstract(s)}  # type: ignore[attr-defined]
    for name in sorted(names):
        found = index.member(kind, name, surely=True)
        if found and _is_abstract(found.node):
            yield found


def _is_abstract(node: ast.AST | None) -> bool:
    return isinstance(node, Function) and "abstractmethod" in decorators(node)

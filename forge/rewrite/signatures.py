"""Signatures as the source gives them, and whether a call fits one."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from inspect import Parameter, Signature

from .index import Definition, Index
from .names import Function, word_of

# Any other decorator may change what a function or a class takes.
_TRANSPARENT = {
    *("abstractmethod", "cache", "classmethod", "compile", "contextmanager", "dataclass", "final"),
    *("inference_mode", "lru_cache", "no_grad", "override", "register", "register_oot"),
    *("staticmethod", "support_torch_compile"),
}


def signature(
    index: Index, found: Definition | None, *, is_bound: bool = False
) -> Signature | None:
    """Of a function or a class; None where the source does not tell.

    A default that is no plain constant is `...`.
    """
    if not found or found.is_instance or not isinstance(found.node, ast.ClassDef | Function):
        return None
    marks = decorators(found.node)
    if marks - _TRANSPARENT:
        return None
    if isinstance(found.node, ast.ClassDef):
        return _constructor(index, found)
    parameters = list(_parameters(found.node.args))
    is_bound = "classmethod" in marks or (is_bound and "staticmethod" not in marks)
    takes_object = is_bound and parameters and parameters[0].kind is not Parameter.VAR_POSITIONAL
    with suppress(ValueError):  # such a function does not compile
        return Signature(parameters[1:] if takes_object else parameters)
    return None


def of_call(index: Index, qualified: str) -> Signature | None:
    """What a call of this name takes. A method of an object has that object already."""
    owner = index.find(qualified.rpartition(".")[0])
    return signature(index, index.find(qualified), is_bound=bool(owner and owner.is_instance))


def misfit(wanted: Signature, call: ast.Call) -> str | None:
    """Why the call does not bind. What it spreads with `*` or `**` may be anything."""
    plain = [argument for argument in call.args if not isinstance(argument, ast.Starred)]
    named = {keyword.arg: keyword for keyword in call.keywords if keyword.arg}
    is_whole = len(plain) + len(named) == len(call.args) + len(call.keywords)
    try:
        (wanted.bind if is_whole else wanted.bind_partial)(*plain, **named)
    except TypeError as error:
        return str(error)
    return None


def decorators(node: ast.ClassDef | Function) -> set[str | None]:
    return {word_of(getattr(mark, "func", mark)) for mark in node.decorator_list}


def _parameters(arguments: ast.arguments) -> Iterator[Parameter]:
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + [*arguments.defaults]
    for at, arg in enumerate(positional):
        is_nameless = at < len(arguments.posonlyargs)
        kind = Parameter.POSITIONAL_ONLY if is_nameless else Parameter.POSITIONAL_OR_KEYWORD
        yield Parameter(arg.arg, kind, default=_default(defaults[at]))
    if arguments.vararg:
        yield Parameter(arguments.vararg.arg, Parameter.VAR_POSITIONAL)
    for arg, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        yield Parameter(arg.arg, Parameter.KEYWORD_ONLY, default=_default(default))
    if arguments.kwarg:
        yield Parameter(arguments.kwarg.arg, Parameter.VAR_KEYWORD)


def _default(value: ast.expr | None) -> object:
    if value is None:
        return Parameter.empty
    return value.value if isinstance(value, ast.Constant) else ...


def _constructor(index: Index, kind: Definition) -> Signature | None:
    lineage = index.lineage(kind)
    for at, ancestor in enumerate(lineage):
        node = ancestor.node
        if (
            not (ancestor.file and isinstance(node, ast.ClassDef))
            or decorators(node) - _TRANSPARENT
        ):
            break
        if "__init__" in ancestor.file.bound_in(node):
            return signature(index, index.member(ancestor, "__init__"), is_bound=True)
        if "NamedTuple" in map(word_of, node.bases):
            return _of_fields([node])
        if "dataclass" in decorators(node):
            classes = [above.node for above in lineage[at:] if isinstance(above.node, ast.ClassDef)]
            records = [record for record in classes if "dataclass" in decorators(record)]
            return _of_fields(records) if len(classes) == len(lineage[at:]) else None
    return None


def _of_fields(records: list[ast.ClassDef]) -> Signature | None:
    fields: dict[str, Parameter] = {}
    for record in reversed(records):
        by_name = any(_option(mark, "kw_only") for mark in record.decorator_list)
        for statement in record.body:
            match statement:
                case ast.AnnAssign(ast.Name(name), annotation, value):
                    if "KW_ONLY" in ast.unparse(annotation):
                        by_name = True
                    elif "ClassVar" not in ast.unparse(annotation) and _option(value, "init", True):
                        fields[name] = _field(name, value, by_name)
    try:
        return Signature(sorted(fields.values(), key=lambda field: field.kind))
    except ValueError:
        return None


def _field(name: str, value: ast.expr | None, by_name: bool) -> Parameter:
    has_default = value is not None
    if isinstance(value, ast.Call) and word_of(value.func) in ("field", "Field"):
        has_default = any(str(k.arg).startswith("default") for k in value.keywords) or bool(
            value.args
        )
    is_named = _option(value, "kw_only", by_name)
    kind = Parameter.KEYWORD_ONLY if is_named else Parameter.POSITIONAL_OR_KEYWORD
    return Parameter(name, kind, default=... if has_default else Parameter.empty)


def _option(call: ast.expr | None, name: str, default: bool = False) -> bool:
    values = [keyword.value for keyword in getattr(call, "keywords", ()) if keyword.arg == name]
    return bool(getattr(values[0], "value", default)) if values else default

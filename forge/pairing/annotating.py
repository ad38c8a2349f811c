"""Tell the type checker what a plugin's code leaves unsaid. Each line keeps its number."""

import ast
from collections.abc import Iterator, Mapping
from keyword import iskeyword

from ..rewrite.draft import Edit, spliced
from ..rewrite.module import Module
from ..rewrite.names import Function, word_of

_MODULE = "_forge_messages"


def declarations(classes: Mapping[str, str]) -> dict[str, bytes]:
    """The module that the annotated code uses. `classes` are by the usual names of variables."""
    lines = ["from typing import TypeVar", "T = TypeVar('T')", "def first(it: T, *_) -> T: ..."]
    for word, kind in classes.items():
        module, _, name = kind.rpartition(".")
        lines += [f"from {module} import {name} as {word}", f"def as_{word}(_) -> {word}: ..."]
    return {f"{_MODULE}.py": "\n".join(lines).encode()}


def annotated(file: Module, classes: Mapping[str, str]) -> bytes:
    """A variable with a usual name gets its class, and `getattr` with a literal an attribute."""
    edits = [*_variables(file, classes), *_attributes(file)]
    return spliced(file.text, edits) + f"\nimport {_MODULE}\n".encode()


def _variables(file: Module, classes: Mapping[str, str]) -> Iterator[Edit]:
    for node in file.near(ast.AST, *classes):
        match node:
            case ast.arg(word, said) if word in classes and _is_parameter(file, node):
                # The name in an annotation may come from a module that no release has.
                is_open = not said or word_of(said) in ("Any", "object")
                if is_open or classes[word].rpartition(".")[2] in ast.unparse(node):
                    yield _put(file, *file.span(node), f'{word}: "{_MODULE}.{word}"')
            case ast.Attribute(_, word, ast.Load()) if word in classes and _is_plain(file, node):
                yield from _cast(file, node, word)
            # As in `config = get_config()`.
            case ast.Assign([ast.Name(word)], ast.Call(called) as value) if word in classes:
                if (word_of(called) or "").endswith(word):
                    yield from _cast(file, value, word)


def _cast(file: Module, node: ast.expr, word: str) -> list[Edit]:
    start, end = span = file.span(node)
    opening = f"{_MODULE}.as_{word}(".encode()
    return [Edit(start, start, -end, opening, span), Edit(end, end, 0, b")", span)]


def _attributes(file: Module) -> Iterator[Edit]:
    for call in file.near(ast.Call, "getattr("):
        match call:
            case ast.Call(ast.Name("getattr"), [_, ast.Constant(str(word)) as name, *_]) if (
                word.isidentifier() and not iskeyword(word) and _is_plain(file, call)
            ):
                start, end = file.span(name)
                yield _put(file, *file.span(call.func), f"{_MODULE}.first(")
                yield _put(file, file.text.rindex(b",", 0, start), end, f").{word}")


def _is_parameter(file: Module, node: ast.arg) -> bool:
    return isinstance(file.parent(file.parent(node)), Function)


def _is_plain(file: Module, node: ast.expr) -> bool:
    """Before Python 3.12, positions inside an f-string are not to be trusted."""
    return not any(isinstance(it, ast.JoinedStr | ast.pattern) for it in file.ancestors(node))


def _put(file: Module, start: int, end: int, text: str) -> Edit:
    return Edit(start, end, 0, b"\n" * file.text.count(b"\n", start, end) + text.encode())

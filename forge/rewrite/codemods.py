"""Run an ordinary LibCST transformer or codemod, and keep only the lines that it changed."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

import libcst as cst

from . import templates
from .layout import Layout

if TYPE_CHECKING:
    from libcst.codemod import Codemod

Transformer: TypeAlias = "cst.CSTTransformer | Codemod | type[cst.CSTTransformer] | type[Codemod]"


def is_transformer(change: object) -> TypeGuard[Transformer]:
    """Codemods are told by their method, as importing them takes longer than many a build."""
    return hasattr(change, "on_leave") or hasattr(change, "transform_module")


def transformed(tree: cst.Module, transformer: Any, file: Layout) -> cst.Module:
    """A class gives a new instance for each file."""
    if not hasattr(transformer, "transform_module"):
        instance = transformer() if isinstance(transformer, type) else transformer
        if instance.get_inherited_dependencies():
            return cst.MetadataWrapper(tree, unsafe_skip_copy=True).visit(instance)
        return tree.visit(instance)

    from libcst.codemod import CodemodContext, SkipFile

    context = CodemodContext(
        filename=file.path, full_module_name=file.name, full_package_name=file.package
    )
    codemod: Codemod = transformer(context) if isinstance(transformer, type) else transformer
    codemod.context = context
    try:
        return codemod.transform_module(tree)
    except SkipFile:
        return tree


def changed(
    body: Sequence[cst.BaseStatement], change: Any, file: Layout, node: cst.CSTNode
) -> Sequence[cst.BaseStatement]:
    """A transformer visits the statements. A function is given `node`, which stands for them."""
    if hasattr(change, "transform_module"):
        raise TypeError("A codemod takes a whole module: give it `file.tree`.")
    if is_transformer(change):
        return transformed(file.style().module(body), change, file).body
    match new := change(node):
        case cst.RemovalSentinel():
            new = []
        case cst.CSTNode():
            new = [new]
    return [*templates.statements("$new", lambda _: list(new)), *body[1:]]


def changed_lines(source: bytes, printed: bytes, new: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Offsets in `source` with their new text. `printed` is what LibCST makes of it unchanged.

    LibCST does not give back every byte, so its output is compared with its own.
    """
    lines, before, after = (text.splitlines(keepends=True) for text in (source, printed, new))
    if len(lines) != len(before):
        before = before if printed == new else lines
    for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            offset = sum(map(len, lines[:start]))
            size = sum(map(len, lines[start:end]))
            yield offset, offset + size, b"".join(after[new_start:new_end])

"""The modules and names that a plugin takes from other packages, and that are not there."""

import ast
from collections.abc import Collection, Iterator

from ..rewrite.index import Index
from ..rewrite.module import Module
from ..rewrite.names import imported, qualified_imports
from .guards import is_asked_for, is_guarded

Import = ast.Import | ast.ImportFrom


def statements(file: Module) -> list[Import]:
    return [node for node in file.near(ast.stmt, "import") if isinstance(node, Import)]


def missing(file: Module, index: Index, packages: Collection[str]) -> Iterator[tuple[Import, str]]:
    """Wherever they are imported, unless the code is ready to do without."""

    def lacking(statement: Import) -> Iterator[str]:
        for name in qualified_imports(statement, file.package):
            module = name.rpartition(".")[0] if isinstance(statement, ast.ImportFrom) else name
            if name.partition(".")[0] in packages:
                if not index.is_module(module):
                    yield module
                elif not index.imports(name):
                    yield name

    found = [(statement, name) for statement in statements(file) for name in lacking(statement)]
    failing = {statement for statement, _ in found}
    for statement, name in found:
        handler = file.enclosing(statement, ast.ExceptHandler)
        tried = getattr(file.parent(handler), "body", ()) if handler else ()
        is_spare = handler and failing.isdisjoint(tried)  # a fall-back that is not needed
        if not (is_spare or is_guarded(file, statement, "ImportError", "ModuleNotFoundError")):
            yield statement, name


def missing_attributes(
    file: Module, index: Index, packages: Collection[str]
) -> Iterator[tuple[ast.Attribute, str]]:
    """As in `import package.module as m`, and then `m.gone`."""
    words = {
        f"{word}."
        for statement in statements(file)
        for word, name in imported(statement, file.package).items()
        if name.partition(".")[0] in packages and index.is_module(name)
    }
    for node in file.near(ast.Attribute, *words):
        module = file.resolve(node.value) or ""
        if module.partition(".")[0] in packages and index.is_module(module):
            name = f"{module}.{node.attr}"
            if node.attr.startswith("__") or index.imports(name) or file.is_annotation(node):
                continue
            if not (
                is_guarded(file, node, "AttributeError") or is_asked_for(file, node, node.attr)
            ):
                yield node, name

"""The target's runtime modules, as files for the wheel. They are read, never imported."""

import ast
from collections.abc import Iterable

from ..target import Target
from .syntax import find


def runtime_files(target: Target, modules: Iterable[str]) -> dict[str, bytes]:
    """These modules, and those that they import in turn."""
    folder = target.runtime_package.replace(".", "/")
    files: dict[str, bytes] = {}
    pending = sorted(modules)
    if not (pending and target.runtime):
        return files
    pending.append("__init__")
    while pending:
        name = f"{pending.pop()}.py"
        if f"{folder}/{name}" not in files:
            source = files[f"{folder}/{name}"] = (target.runtime / name).read_bytes()
            for statement in find(ast.parse(source), ast.ImportFrom):
                if statement.level == 1:
                    names = [alias.name for alias in statement.names]
                    pending += [statement.module] if statement.module else names
    return dict(sorted(files.items()))

"""The target's runtime modules, as files for the wheel. They are read, never imported."""

import ast
from collections.abc import Iterable
from pathlib import Path

from .names import import_origin
from .syntax import find


def runtime_files(root: Path | None, package: str, modules: Iterable[str]) -> dict[str, bytes]:
    """These modules, and those that they import in turn."""
    files: dict[str, bytes] = {}
    pending = [f"{package}.{module}" for module in modules]
    while pending and root:
        name = pending.pop()
        if not f"{name}.".startswith(f"{package}."):
            continue
        pending.append(name.rpartition(".")[0])
        for path in (f"{name.replace('.', '/')}{end}.py" for end in ("", "/__init__")):
            file = root / path[len(package) + 1 :]
            if path not in files and file.is_file():
                files[path] = file.read_bytes()
                for statement in find(ast.parse(files[path]), ast.ImportFrom):
                    origin = import_origin(statement, path.rpartition("/")[0].replace("/", "."))
                    pending += [f"{origin}.{alias.name}" for alias in statement.names]
    return dict(sorted(files.items()))

"""What a transform declares, and how a target's transforms are found."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

from .codemods import Transformer
from .context import Context


@dataclass(frozen=True)
class Example:
    """A small file before and after the rewrite. `explain` shows it, and tests run it."""

    path: str
    before: str
    after: str


@dataclass(frozen=True, kw_only=True)
class Transform:
    id: str
    summary: str
    fault: str = ""
    """The error as a user meets it."""
    why: str = ""
    change: str = ""
    retire: str = ""
    """When the transform can go."""
    example: Example = Example("", "", "")
    files: tuple[str, ...]
    """`fnmatch` patterns; `*` also matches `/`."""
    triggers: tuple[str, ...] = ()
    """`Context.files` parses only the files that hold one of these strings; with none, all."""
    requires: tuple[str, ...] = ()
    rewrite: "Callable[[Context], None] | Transformer"
    """A LibCST transformer or codemod is run over each of those files."""


def discover(package: str) -> tuple[Transform, ...]:
    """The `TRANSFORM` of every module that lies directly in a package, by id."""
    folders = importlib.import_module(package).__path__
    names = [module.name for module in pkgutil.iter_modules(folders) if not module.ispkg]
    return tuple(importlib.import_module(f"{package}.{name}").TRANSFORM for name in sorted(names))

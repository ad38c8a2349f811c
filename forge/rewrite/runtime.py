"""The helpers that rewritten code imports. They are read and shipped, never imported."""

import ast
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from ..errors import ForgeError
from ..parsing import parse
from .effects import effective
from .module import Module, module_name, package_of
from .names import qualified_imports

_RELATIVE_IMPORT = re.compile(r"(?m)^( *from )(\.+)([\w.]*)(?= import )")


@dataclass(frozen=True)
class Runtime:
    package: str
    folders: tuple[Path, ...] = ()
    """The target's own, then those of added transforms. Together they are one package."""
    subpackages: Mapping[str, Path] = field(default_factory=dict)
    """The target's folders that lie elsewhere, by their names below the package."""

    @cached_property
    def modules(self) -> dict[str, tuple[str, Path]]:
        """By qualified name: the path in the wheel, and the file."""
        modules: dict[str, tuple[str, Path]] = {}
        for package, folder in self._homes:
            for file in sorted(folder.rglob("[!.]*.py")):
                path = f"{package.replace('.', '/')}/{file.relative_to(folder).as_posix()}"
                name = module_name(path)
                if name in modules and (name != self.package or _has_code(file)):
                    raise ForgeError(f"{file} has the name of the helper {name}. Rename it.")
                modules.setdefault(name, (path, file))
        return modules

    @cached_property
    def sources(self) -> dict[str, bytes]:
        """By the path in the wheel, as they are shipped."""
        return {path: self._shipped(file) for path, file in self.modules.values()}

    def module_of(self, qualified: str) -> str | None:
        """The module that this name is or lies in, by its name below the package."""
        names = (qualified, qualified.rpartition(".")[0])
        found = next((name for name in names if name in self.modules), self.package)
        return found.removeprefix(f"{self.package}.") if found != self.package else None

    def is_added(self, path: str) -> bool:
        return any(map(self.modules[module_name(path)][1].is_relative_to, self.folders[1:]))

    def module_named(self, leaf: str) -> str:
        """A module's name below the package, by its last part. The shortest wins."""
        found = [name for name in self.modules if name.endswith(f".{leaf}")]
        if not found:
            raise KeyError(f"${leaf} in a template is no given value and no runtime module")
        return min(found, key=len).removeprefix(f"{self.package}.")

    def files(self, modules: Iterable[str]) -> dict[str, bytes]:
        """These modules, and those that they import in turn."""
        files: dict[str, bytes] = {}
        pending = [f"{self.package}.{module}" for module in modules]
        while pending:
            name = pending.pop()
            pending += [name.rpartition(".")[0]] if name.startswith(f"{self.package}.") else []
            if name in self.modules and (path := self.modules[name][0]) not in files:
                files[path] = self.sources[path]
                pending += imported_by(path, files[path])
        return dict(sorted(files.items()))

    @cached_property
    def _homes(self) -> list[tuple[str, Path]]:
        below = [(f"{self.package}.{name}", folder) for name, folder in self.subpackages.items()]
        tops = [(self.package, folder) for folder in self.folders]
        return [*tops[:1], *below, *tops[1:]]

    def _shipped(self, file: Path) -> bytes:
        """A subpackage lies elsewhere in the wheel, so what it imports from outside is named."""
        own = next(filter(file.is_relative_to, self.subpackages.values()), None)

        def as_shipped(found: re.Match[str]) -> str:
            start, dots, name = found.groups()
            imported = file.parents[len(dots) - 1].joinpath(*name.split("."))
            for package, folder in self._homes:
                if folder != own and imported.is_relative_to(folder):
                    return start + ".".join([package, *imported.relative_to(folder).parts])
            return found[0]

        source = file.read_bytes()
        return _RELATIVE_IMPORT.sub(as_shipped, source.decode()).encode() if own else source


def _has_code(file: Path) -> bool:
    return bool(effective(parse(file.read_bytes(), str(file)).body))


@cache
def imported_by(path: str, source: bytes) -> list[str]:
    """The qualified name of everything that a module imports, wherever it does."""
    statements = Module(path, source).outlined("import").near(ast.stmt, "import")
    nodes = (node for node in statements if isinstance(node, ast.Import | ast.ImportFrom))
    return [name for node in nodes for name in qualified_imports(node, package_of(path))]

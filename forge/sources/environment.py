"""Find what is installed in the folders of a Python environment."""

import os
import re
from dataclasses import dataclass
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.utils import canonicalize_name

from ..errors import ForgeError
from ..folders import active_prefix, find_interpreter
from ..interpreter import Interpreter
from ..texts import read_text

_LIBRARIES = ("local/lib64", "local/lib", "lib64", "lib")
_SITE = re.compile(r"(?P<prefix>.*)/lib(64)?/(?P<python>python3\.\w+)/\w+-packages")


@dataclass(frozen=True)
class Environment:
    folders: tuple[Path, ...]
    """Where its packages lie, in the order of import."""

    @classmethod
    def at(cls, folder: Path, holding: str) -> "Environment":
        """Of a venv, a conda or system prefix, or one of their site-packages. Nothing is run.

        Of several Pythons in one prefix, it is the one that has the distribution `holding`,
        or else the one that `bin/python` leads to.
        """
        if site := _SITE.fullmatch(str(folder)):
            return cls._of(Path(site["prefix"] or "/"), site["python"], folder)
        sites = _site_folders(folder, "python3*")
        pythons = sorted({site.parent.name for site in sites} - {"python3"})
        if len(pythons) < 2:
            return cls._of(folder, "python3*", *([] if sites else [folder]))
        each = {python: cls._of(folder, python) for python in pythons}
        found = {path: it for it in each.values() if (path := it.dist_info(holding))}
        if len(found) > 1:
            places = " and ".join(str(path.parent) for path in found)
            raise ForgeError(
                f"{folder} holds several Pythons, and {holding} in both {places}. "
                "Name one of these folders instead."
            )
        default = (folder / "bin" / "python").resolve().name
        return next(iter(found.values()), each.get(default, cls(())))

    @classmethod
    def active(cls, holding: str) -> "Environment":
        if prefix := active_prefix():
            return cls.at(prefix, holding)
        return cls(Interpreter.ask(find_interpreter(None)).folders)

    @classmethod
    def _of(cls, prefix: Path, python: str, *first: Path) -> "Environment":
        sites = [*first, *_site_folders(prefix, python), *_site_folders(prefix, "python3")]
        files = [file for site in sites for file in sorted(site.glob("*.pth"))]
        listed = [folder for file in files for folder in _listed(file)]
        return cls(tuple(dict.fromkeys(sites + listed + _inherited(prefix, sites))))

    def dist_info(self, name: str) -> Path | None:
        for folder in self.folders:
            found = installs_in(folder, name)
            if len(found) > 1:
                names = " and ".join(path.name for path in found)
                raise ForgeError(f"{folder} holds {name} more than once: {names}. Reinstall it.")
            if found:
                return found[0]
        return None

    @property
    def python(self) -> str | None:
        """Such as 3.12, where the names of the folders tell it."""
        found = (re.search(r"/python(3\.\d+)/\w+-packages$", str(it)) for it in self.folders)
        return next((match[1] for match in found if match), None)

    def version(self, name: str) -> str | None:
        dist_info = self.dist_info(name)
        return PathDistribution(dist_info).version if dist_info and dist_info.is_dir() else None


def installs_in(folder: Path, name: str) -> list[Path]:
    found = [
        path
        for path in sorted(folder.glob("*.dist-info"))
        if canonicalize_name(path.stem.partition("-")[0]) == canonicalize_name(name)
    ]
    # The older kind of editable install leaves only a link to its checkout.
    return found or sorted(folder.glob(f"{name.replace('-', '[-_]')}.egg-link"))[:1]


def _site_folders(prefix: Path, python: str) -> list[Path]:
    patterns = (f"{library}/{python}/*-packages" for library in _LIBRARIES)
    found = (path for pattern in patterns for path in sorted(prefix.glob(pattern), reverse=True))
    return list(dict.fromkeys(path.resolve() for path in found))


def _listed(pth_file: Path) -> list[Path]:
    lines = read_text(pth_file).splitlines()
    paths = [line.strip() for line in lines if not line.startswith(("#", "import"))]
    return [
        pth_file.parent / path for path in paths if path and os.path.isdir(pth_file.parent / path)
    ]


def _inherited(venv: Path, sites: list[Path]) -> list[Path]:
    """The base interpreter's folders, for a venv made with --system-site-packages."""
    settings = venv / "pyvenv.cfg"
    text = read_text(settings) if settings.is_file() else ""
    home = re.search(r"(?m)^home *= *(.+)$", text)
    if not home or not re.search(r"(?mi)^include-system-site-packages *= *true", text):
        return []
    pythons = {folder.parent.name for folder in sites} | {"python3"}
    base = Path(home[1].strip()).parent
    return [
        folder for python in sorted(pythons, reverse=True) for folder in _site_folders(base, python)
    ]

"""Find what is installed in a Python environment, without running its interpreter."""

import os
import re
from dataclasses import dataclass
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.utils import canonicalize_name

from ..errors import ForgeError
from ..folders import active_prefix

_LAYOUTS = ("local/lib/{}/*-packages", "lib/{}/*-packages", "lib64/{}/*-packages")


@dataclass(frozen=True)
class Environment:
    folders: tuple[Path, ...]
    """Where its packages lie, in the order of import."""

    @classmethod
    def at(cls, folder: Path) -> "Environment":
        """Of a venv, a conda or system prefix, or site-packages itself."""
        folders = _site_folders(folder) or [folder]
        for site in list(folders):
            folders += [extra for file in sorted(site.glob("*.pth")) for extra in _listed(file)]
        return cls(tuple(folders + _inherited(folder)))

    @classmethod
    def active(cls) -> "Environment":
        return cls.at(active_prefix())

    def dist_info(self, name: str) -> Path | None:
        for folder in self.folders:
            found = [
                path
                for path in sorted(folder.glob("*.dist-info"))
                if canonicalize_name(path.stem.partition("-")[0]) == canonicalize_name(name)
            ]
            if len(found) > 1:
                names = " and ".join(path.name for path in found)
                raise ForgeError(f"{folder} holds {name} more than once: {names}. Reinstall it.")
            # The older kind of editable install leaves only a link to its checkout.
            found = found or [*folder.glob(f"{name.replace('-', '[-_]')}.egg-link")]
            if found:
                return found[0]
        return None

    def version(self, name: str) -> str | None:
        dist_info = self.dist_info(name)
        return PathDistribution(dist_info).version if dist_info and dist_info.is_dir() else None


def _site_folders(prefix: Path, python: str = "python3*") -> list[Path]:
    found = (path for layout in _LAYOUTS for path in sorted(prefix.glob(layout.format(python))))
    return list(dict.fromkeys(path.resolve() for path in found))


def _listed(pth_file: Path) -> list[Path]:
    lines = pth_file.read_text(errors="replace").splitlines()
    paths = [line.strip() for line in lines if not line.startswith(("#", "import"))]
    return [
        pth_file.parent / path for path in paths if path and os.path.isdir(pth_file.parent / path)
    ]


def _inherited(venv: Path) -> list[Path]:
    """The base interpreter's folders, for a venv made with --system-site-packages."""
    settings = venv / "pyvenv.cfg"
    text = settings.read_text(errors="replace") if settings.is_file() else ""
    home = re.search(r"(?m)^home *= *(.+)$", text)
    if not home or not re.search(r"(?mi)^include-system-site-packages *= *true", text):
        return []
    pythons = {folder.parent.name for folder in _site_folders(venv)} | {"python3"}
    base = Path(home[1].strip()).parent
    return [
        folder for python in sorted(pythons, reverse=True) for folder in _site_folders(base, python)
    ]

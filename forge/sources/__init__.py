"""Turn whatever the user names into one read-only Tree."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from packaging.version import InvalidVersion, Version

from ..errors import ForgeError
from ..folders import active_prefix
from ..project import Project
from ..tree import Tree
from .checks import check_release
from .environment import Environment
from .installed import read_installed
from .wheel import read_wheel

_GZIP = b"\x1f\x8b"


def read_source(source: str, distribution: Project, note: Callable[[str], None]) -> Tree:
    """A path, a version or `latest`."""
    if Path(source).exists():
        return read_path(Path(source), distribution)
    from . import cache

    try:
        version = cache.latest(distribution.name) if source == "latest" else Version(source)
    except InvalidVersion:
        raise ForgeError(f"{source} is no file, no folder and no version.") from None
    check_release(version, distribution)
    return read_wheel(cache.cached_wheel(distribution.name, version, note), distribution)


def read_path(path: Path, distribution: Project) -> Tree:
    if path.is_dir():
        return _read_folder(path.resolve(), distribution)
    if not path.is_file():
        raise ForgeError(f"{path} is no file and no folder.")
    with path.open("rb") as file:
        if file.read(2) != _GZIP:
            return read_wheel(path, distribution)
    from .sdist import read_sdist

    return read_sdist(path, distribution)


def environment_of(source: str | None, distribution: Project) -> Environment:
    """Where the wheel will be installed: the source's environment, else the active one."""
    if source and installed_at(Path(source), distribution):
        return _environment_at(Path(source), distribution)
    # Asking each Python on PATH takes a second. Beside a named source it only serves the pins.
    if source and not (active_prefix() or shutil.which(distribution.name)):
        return Environment.at(Path(sys.prefix), distribution.name)
    return Environment.active(distribution.name)


def installed_at(path: Path, distribution: Project) -> Path | None:
    """The distribution's dist-info or egg-link, if `path` names an environment that has it."""
    return (
        _environment_at(path, distribution).dist_info(distribution.name) if path.is_dir() else None
    )


def _environment_at(folder: Path, distribution: Project) -> Environment:
    return Environment.at(_above_package(folder.resolve(), distribution), distribution.name)


def _read_folder(folder: Path, distribution: Project) -> Tree:
    if dist_info := installed_at(folder, distribution):
        return read_installed(dist_info, distribution)
    root = _above_package(folder, distribution)
    if not (root / distribution.package / "__init__.py").is_file():
        raise ForgeError(f"{folder} is no environment or checkout that holds {distribution.name}.")
    from .checkout import read_checkout

    return read_checkout(root, distribution)


def _above_package(folder: Path, distribution: Project) -> Path:
    is_package = folder.name == distribution.package and (folder / "__init__.py").is_file()
    return folder.parent if is_package else folder

"""Read single Python files of a source, where reading all of it would take too long."""

import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from packaging.version import Version

from ..errors import ForgeError
from ..project import Project
from ..record import parse_record
from ..tree import File, Tree
from . import checks, installed_at, read_path, wheel
from .folder import read_file
from .installed import editable_checkout, read_installed


@dataclass(frozen=True, eq=False)
class Members(Mapping[str, bytes]):
    origin: Path
    version: Version
    dist_info: Collection[str]
    """The names of the files in that folder."""
    names: Collection[str]
    read: Callable[[str], bytes]

    def __getitem__(self, name: str) -> bytes:
        if name not in self.names:
            raise KeyError(name)
        return self.read(name)

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self.names))

    def __len__(self) -> int:
        return len(self.names)


def open_members(path: Path, project: Project) -> Members:
    """`path` is a source, a dist-info or an egg-link. Only a RECORD lets files stay unread."""
    install = path if path.suffix in (".dist-info", ".egg-link") else installed_at(path, project)
    if install and (install / "RECORD").is_file() and not editable_checkout(install):
        return _of_install(install, project)
    if install:
        return _of_tree(read_installed(install, project))
    if zipfile.is_zipfile(path):
        return _of_wheel(path, project)
    return _of_tree(read_path(path, project))


def _of_tree(tree: Tree) -> Members:
    return Members(
        tree.origin, tree.version, tree.dist_info, tree.sources, tree.sources.__getitem__
    )


def _of_install(dist_info: Path, project: Project) -> Members:
    site = dist_info.parent

    def read(name: str) -> File:
        if not (site / name).is_file():
            raise ForgeError(f"{site} lacks {name}.")
        return read_file(site / name)

    names = [path.name for path in dist_info.iterdir()]
    return _recorded(site / project.package, f"{dist_info.name}/", names, read, project)


def _of_wheel(path: Path, project: Project) -> Members:
    with wheel.refusing_damage(path), zipfile.ZipFile(path) as archive:
        entries = {entry.filename: entry for entry in archive.infolist()}
    prefix = wheel.dist_info_prefix(path, list(entries.values()))

    def read(name: str) -> File:
        if name not in entries:
            raise ForgeError(f"{path} lacks {name}.")
        checks.check_limits(path, len(entries), entries[name].file_size)
        with wheel.refusing_damage(path), path.open("rb") as stream:
            return wheel.inflate(stream.fileno(), [entries[name]])[0][name]

    names = [name.removeprefix(prefix) for name in entries if name.startswith(prefix)]
    return _recorded(path, prefix, names, read, project)


def _recorded(
    origin: Path,
    prefix: str,
    dist_info: Collection[str],
    read: Callable[[str], File],
    project: Project,
) -> Members:
    version = checks.checked_version(origin, {"METADATA": read(f"{prefix}METADATA")}, project)
    record = parse_record(origin, read(f"{prefix}RECORD").read())

    @cache
    def checked(name: str) -> bytes:
        checks.check_names(origin, [name])
        if not (file := read(name)).matches(record[name]):
            raise ForgeError(f"{name} of {origin} differs from its RECORD hash.")
        return file.read()

    names = {name for name in record if name.endswith(".py")}
    return Members(origin, version, dist_info, names, checked)

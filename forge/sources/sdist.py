"""Read an sdist: unpack what a build needs, and read that as a checkout."""

import dataclasses
import posixpath
import shutil
import tarfile
import tempfile
import zlib
from gzip import BadGzipFile
from pathlib import Path

from ..errors import ForgeError
from ..project import Project
from ..tree import Tree
from . import checks
from .checkout import read_checkout


def read_sdist(path: Path, distribution: Project) -> Tree:
    with tempfile.TemporaryDirectory() as folder:
        try:
            _unpack(path, Path(folder), distribution)
        except (tarfile.TarError, BadGzipFile, zlib.error, EOFError) as error:
            raise ForgeError(
                f"{path} is cut short, damaged or not an sdist ({error}). Get a fresh copy."
            ) from error
        try:
            return dataclasses.replace(read_checkout(Path(folder), distribution), origin=path)
        except ForgeError as error:
            raise ForgeError(str(error).replace(folder, str(path))) from error


def _unpack(path: Path, root: Path, distribution: Project) -> None:
    needed = {distribution.package, distribution.requirements_file.partition("/")[0]}
    with tarfile.open(path, "r:gz") as archive:
        for member in _checked_members(path, archive):
            name = member.name.partition("/")[2]
            top, _, below = name.partition("/")
            if top in needed or (top and top != ".git" and not below):
                _extract(path, archive, member, root / name)


def _checked_members(path: Path, archive: tarfile.TarFile) -> list[tarfile.TarInfo]:
    members, size = [], 0
    for count, member in enumerate(archive, 1):
        size += member.size
        checks.check_limits(path, count, size)
        if not member.isdir():
            members.append(member)
    # Tar stops at its end mark; gzip's checksum comes after that.
    while archive.fileobj and archive.fileobj.read(2**20):
        size += 2**20
        checks.check_limits(path, 0, size)
    checks.check_names(path, [member.name for member in members])
    tops = {member.name.partition("/")[0] for member in members}
    if len(tops) != 1:
        raise ForgeError(f"{path} is not an sdist: it has {len(tops)} top-level entries.")
    for link in (member for member in members if member.issym() or member.islnk()):
        folder = posixpath.dirname(link.name) if link.issym() else ""
        if posixpath.normpath(posixpath.join(folder, link.linkname)).split("/")[0] not in tops:
            raise ForgeError(f"{path} has a link that leaves the tree: {link.name!r}.")
    return members


def _extract(path: Path, archive: tarfile.TarFile, member: tarfile.TarInfo, to: Path) -> None:
    try:
        content = archive.extractfile(member)  # follows links within the archive
    except (KeyError, RecursionError):
        content = None
    if content is None:
        raise ForgeError(f"{path} has a member that is no plain file: {member.name!r}.")
    to.parent.mkdir(parents=True, exist_ok=True)
    with to.open("wb") as file:
        shutil.copyfileobj(content, file)
    to.chmod(0o755 if member.isfile() and member.mode & 0o100 else 0o644)

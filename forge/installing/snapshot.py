"""A copy of some of an environment's files, which can be taken out of it and put into it.

Files are hard-linked, so a copy is quick, takes no room, and keeps modes, owners and times. No
folder is ever renamed: overlayfs refuses that for one from a lower layer of an image.
"""

import errno
import filecmp
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..sources.folder import is_bytecode

_NO_HARD_LINK = (errno.EXDEV, errno.EPERM, errno.EMLINK, errno.ENOTSUP, errno.ENOSYS)


@dataclass(frozen=True)
class Snapshot:
    root: Path
    """Holds the copy."""
    base: Path
    """The folder of the environment that `root` stands for."""
    site: Path
    """The site-packages, below `base`, that the files belong to."""

    def copy_of(self, path: Path) -> Path:
        return self.root / path.relative_to(self.base)

    def paths(self) -> list[Path]:
        """Where its files and folders belong, each folder before what it holds."""
        return [self.base / path.relative_to(self.root) for path in walk(self.root)]

    def files(self) -> list[Path]:
        return [path for path in self.paths() if not is_folder(self.copy_of(path))]

    def count(self) -> int:
        """Without bytecode, which the builders of images like to delete."""
        return sum(not is_bytecode(str(path)) for path in self.files())

    def take(self, paths: Iterable[Path]) -> "Snapshot":
        self.copy_of(self.site).mkdir(parents=True, exist_ok=True)
        for path in sorted(paths):
            _clone(path, self.copy_of(path))
        return self

    def put(self) -> None:
        """Can be cut short and run again."""
        for path in self.paths():
            if not is_folder(self.copy_of(path)):
                if not self.is_in_place(path):
                    path.unlink(missing_ok=True)
                    _clone(self.copy_of(path), path)
            elif not path.is_dir():
                _clone(self.copy_of(path), path)

    def remove(self, sparing: Collection[Path] = ()) -> None:
        """Take its files out of the environment, with their bytecode and emptied folders."""
        paths = self.paths()
        parents = {path.parent for path in paths}
        # Behind a link lie other people's files, such as those of a checkout.
        direct = {folder for folder in parents if os.path.realpath(folder) == str(folder)}
        paths = [path for path in paths if path.parent in direct]
        for path in sorted({*paths, *bytecode_of(paths)}, reverse=True):
            if not is_folder(path):
                for file in (path, _unfinished(path)):
                    if file not in sparing and os.path.lexists(file):
                        file.unlink()
            elif self.site in path.parents:
                with suppress(OSError):
                    path.rmdir()

    def is_in_place(self, path: Path) -> bool:
        try:
            ours, theirs = self.copy_of(path).lstat(), path.lstat()
        except (FileNotFoundError, NotADirectoryError):
            return False
        is_alike = (ours.st_mode, ours.st_mtime_ns) == (theirs.st_mode, theirs.st_mtime_ns)
        return os.path.samestat(ours, theirs) or (is_alike and self.has_content_of(path))

    def has_content_of(self, path: Path) -> bool:
        copy = self.copy_of(path) if path.is_relative_to(self.base) else self.root
        if copy.is_symlink() and path.is_symlink():
            return copy.readlink() == path.readlink()
        return copy.is_file() and path.is_file() and filecmp.cmp(copy, path, shallow=False)


def is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def walk(folder: Path) -> Iterator[Path]:
    """All below a folder, without following links."""
    for entry in sorted(os.scandir(folder), key=lambda it: it.name) if is_folder(folder) else ():
        yield folder / entry.name
        if entry.is_dir(follow_symlinks=False):
            yield from walk(folder / entry.name)


def bytecode_of(paths: Iterable[Path]) -> set[Path]:
    """What any Python has compiled from these, with the folders that hold it."""
    modules = {(path.parent, path.stem) for path in paths if path.suffix == ".py"}
    caches = set(filter(is_folder, {folder / "__pycache__" for folder, _ in modules}))
    return caches | {
        file
        for cache in caches
        for file in cache.iterdir()
        if (cache.parent, file.name.partition(".")[0]) in modules
    }


def _clone(source: Path, target: Path) -> None:
    """One file or link, or one folder without what it holds."""
    if not target.parent.is_dir():
        target.parent.mkdir(parents=True)
    if is_folder(source):
        target.mkdir(exist_ok=True)
        _copy_attributes(source, target)
        return
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError as error:
        if error.errno not in _NO_HARD_LINK:
            raise
        part = _unfinished(target)
        shutil.copyfile(source, part, follow_symlinks=False)
        _copy_attributes(source, part)
        part.replace(target)


def _copy_attributes(source: Path, target: Path) -> None:
    status = source.lstat()
    with suppress(OSError):  # only root may give a file away
        os.chown(target, status.st_uid, status.st_gid, follow_symlinks=False)
    shutil.copystat(source, target, follow_symlinks=False)


def _unfinished(path: Path) -> Path:
    return path.with_name(f"{path.name}.forge-part")

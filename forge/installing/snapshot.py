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
from functools import cached_property
from os import PathLike
from pathlib import Path

from ..sources.folder import is_bytecode

_PART = ".forge-part"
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
        return self.root / str(path).removeprefix(str(self.base)).lstrip("/")

    @cached_property
    def entries(self) -> dict[Path, "os.DirEntry[str]"]:
        """The copy of each file and folder by where it belongs, a folder before what it holds.

        Read once, so ask only when the snapshot is complete.
        """
        start = len(f"{self.root}/")
        return {self.base / copy.path[start:]: copy for copy in walk(self.root)}

    def files(self) -> list[Path]:
        return [it for it, copy in self.entries.items() if not copy.is_dir(follow_symlinks=False)]

    def count(self) -> int:
        """Without bytecode, which the builders of images like to delete."""
        return sum(not is_bytecode(str(path)) for path in self.files())

    def take(self, paths: Iterable[Path]) -> "Snapshot":
        self.copy_of(self.site).mkdir(parents=True, exist_ok=True)
        for path in sorted(paths, key=str):
            _clone(path, self.copy_of(path))
        return self

    def put(self) -> None:
        """Can be cut short and run again."""
        for path, copy in self.entries.items():
            if copy.is_dir(follow_symlinks=False):
                if not path.is_dir():
                    _clone(copy, path)
            elif not self.is_in_place(path):
                path.unlink(missing_ok=True)
                _clone(copy, path)

    def remove(self, sparing: Collection[Path] = ()) -> None:
        """Take its files out of the environment, with their bytecode and emptied folders."""
        parents = {os.path.dirname(path) for path in self.entries}
        # Behind a link lie other people's files, such as those of a checkout.
        direct = {folder for folder in parents if os.path.realpath(folder) == folder}
        paths = [path for path in self.entries if os.path.dirname(path) in direct]
        for path in sorted({*paths, *bytecode_of(paths)}, key=str, reverse=True):
            if not is_folder(path):
                for file in [f"{path}{_PART}", *([] if path in sparing else [str(path)])]:
                    if os.path.lexists(file):
                        os.unlink(file)
            elif is_below(path, self.site):
                with suppress(OSError):
                    path.rmdir()

    def is_in_place(self, path: Path) -> bool:
        try:
            ours, theirs = os.lstat(self.entries[path]), path.lstat()
        except (FileNotFoundError, NotADirectoryError):
            return False
        is_alike = (ours.st_mode, ours.st_mtime_ns) == (theirs.st_mode, theirs.st_mtime_ns)
        return os.path.samestat(ours, theirs) or (is_alike and self.has_content_of(path))

    def has_content_of(self, path: Path) -> bool:
        copy = self.copy_of(path) if is_below(path, self.base) else self.root
        if copy.is_symlink() and path.is_symlink():
            return copy.readlink() == path.readlink()
        return copy.is_file() and path.is_file() and filecmp.cmp(copy, path, shallow=False)


def is_folder(path: PathLike[str]) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def is_below(path: Path, folder: Path) -> bool:
    # Far quicker than pathlib's way, and this is asked of every file.
    return str(path).startswith(os.path.join(folder, ""))


def walk(folder: PathLike[str]) -> Iterator["os.DirEntry[str]"]:
    """All below a folder, without following links."""
    for entry in sorted(os.scandir(folder), key=os.fspath) if is_folder(folder) else ():
        yield entry
        if entry.is_dir(follow_symlinks=False):
            yield from walk(entry)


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


def _clone(source: PathLike[str], target: Path) -> None:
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
        part = Path(f"{target}{_PART}")
        shutil.copyfile(os.fspath(source), part, follow_symlinks=False)
        _copy_attributes(source, part)
        part.replace(target)


def _copy_attributes(source: PathLike[str], target: Path) -> None:
    status = os.lstat(source)
    with suppress(OSError):  # only root may give a file away
        os.chown(target, status.st_uid, status.st_gid, follow_symlinks=False)
    shutil.copystat(os.fspath(source), target, follow_symlinks=False)

"""Which files make up an installed distribution, and whether they are as they were installed."""

import hashlib
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from ..errors import ForgeError
from ..record import parse_record
from ..sources.folder import is_bytecode, read_file
from ..texts import read_text
from .snapshot import bytecode_of, is_below, is_folder, walk


def recorded(install: Path) -> dict[Path, str]:
    """The paths in the RECORD of a dist-info folder, with their hashes."""
    return {
        Path(os.path.normpath(install.parent / name)): digest
        for name, digest in _rows(install).items()
    }


def identity(install: Path) -> str | None:
    """The same for the same wheel, whatever installed it. None without a RECORD."""
    if install.is_file():
        return hashlib.sha256(install.read_bytes()).hexdigest()
    rows = _rows(install)
    beside = ("../", "/", f"{install.name}/")
    code = sorted(row for row in rows.items() if row[1] and not row[0].startswith(beside))
    code = [row for row in code if not is_bytecode(row[0])]
    return hashlib.sha256(repr([install.name, code]).encode()).hexdigest() if rows else None


def footprint(
    site: Path, install: Path | None, coming: Iterable[Path], roots: Collection[Path]
) -> set[Path]:
    """What must go for `install` to be gone, and for the `coming` files to have room.

    That includes bytecode, and strays in folders where no other distribution has files. Nothing
    outside `roots` is included, whatever RECORD says.
    """
    listed = [*recorded(install), install] if install else []
    wanted = {path for path in (*listed, *coming) if any(is_below(path, it) for it in roots)}
    inside = {path for path in wanted if is_below(path, site)}
    found = {path for path in wanted - inside if _is_direct_file(path)}
    inside |= _with_parents(site, {os.path.dirname(path) for path in inside})
    shared = _shared_folders(site, install) | {site / "__pycache__"}
    entered = {site}
    for path in sorted(inside, key=str):
        if path.parent not in entered or not os.path.lexists(path):
            continue
        found.add(path)
        if path not in shared:
            found.update(map(Path, walk(path)))
        elif is_folder(path):
            entered.add(path)
        elif path.is_symlink():
            raise ForgeError(f"{path} is a link that several packages share. Put a copy there.")
    return found | bytecode_of(found)


def changed(install: Path | None, paths: Iterable[Path]) -> list[Path]:
    """Those of the files that somebody has edited or added since the install."""
    hashes = recorded(install) if install else {}
    files = (path for path in paths if not is_folder(path) and not is_bytecode(str(path)))
    return sorted(
        path
        for path in files
        if path not in hashes
        or (hashes[path] and not (path.is_file() and read_file(path).matches(hashes[path])))
    )


def fingerprint(install: Path | None) -> dict[str, object]:
    """Changes whenever a file of the distribution does, or one is added to its folders."""
    if not install:
        return {}
    names = {install.name, *(name.partition("/")[0] for name in _rows(install))} - {"..", ""}
    tops = [(install.parent / name).resolve() for name in names]
    paths = [os.fspath(path) for top in tops for path in (top, *walk(top))]
    statuses = {it: os.lstat(it) for it in paths if not is_bytecode(it) and os.path.isfile(it)}
    return {path: (it.st_mode, it.st_size, it.st_mtime_ns) for path, it in statuses.items()}


def payload(site: Path, paths: Iterable[Path]) -> list[Path]:
    """Without what each installer writes in its own way: scripts, dist-info and bytecode."""
    inside = (path for path in paths if is_below(path, site) and not is_bytecode(str(path)))
    return sorted(path for path in inside if path.parent.suffix != ".dist-info")


def _is_direct_file(path: Path) -> bool:
    return os.path.lexists(path) and not is_folder(path) and path.parent.resolve() == path.parent


def _rows(install: Path) -> dict[str, str]:
    record = install / "RECORD"
    return parse_record(install, record.read_bytes()) if record.is_file() else {}


def _shared_folders(site: Path, install: Path | None) -> set[Path]:
    """The folders in which another distribution has files."""
    folders: set[str] = set()
    for other in {*site.glob("*.dist-info"), *site.glob("*.egg-info")} - {install}:
        with suppress(ForgeError, OSError):  # a damaged neighbour is no reason to stop
            names = map(os.path.dirname, _rows(other))
            folders.update(set(names) or read_text(other / "top_level.txt").split())
    return _with_parents(site, folders)


def _with_parents(site: Path, folders: Iterable[str]) -> set[Path]:
    paths = (site / folder for folder in folders)
    return {up for path in paths for up in (path, *path.parents) if is_below(up, site)}

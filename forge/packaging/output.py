"""Put files into the output folder: all of them whole, or none."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from packaging.utils import canonicalize_name

from ..errors import ForgeError
from ..locking import locked

Writer = Callable[[IO[bytes]], object]


def checked_folder(out: str) -> Path:
    if not out:
        raise ForgeError("--out cannot be empty. Is a shell variable unset?")
    check_writable(Path(out))
    return Path(out)


def check_writable(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise ForgeError(f"Cannot write to {folder}: {existing} is no writable folder.")


def check_outside(folder: Path, inputs: Iterable[Path]) -> None:
    for package in inputs:
        if folder.resolve().is_relative_to(package.resolve()):
            raise ForgeError(f"{folder} is inside the input, {package}. Write somewhere else.")


def publish(folder: Path, writers: Mapping[str, Writer]) -> None:
    created = [path for path in (folder, *folder.absolute().parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            _write_all(folder, writers)
    except BaseException as error:
        for path in created:
            with suppress(OSError):
                path.rmdir()
        if isinstance(error, OSError):
            raise ForgeError(f"Cannot write to {folder}: {error.strerror or error}.") from error
        raise


def check_file(path: Path) -> None:
    """That `write_file` has a place to write to."""
    if not _is_stream(path):
        real = Path(os.path.realpath(path))
        if real.is_symlink():
            raise ForgeError(f"Cannot write to {path}: it is a loop of links.")
        check_writable(real.parent)


def write_file(path: Path, content: str) -> None:
    """Replace a plain file, also behind a link. A pipe or a device is written through."""
    if not _is_stream(path):
        real = path.resolve()
        return publish(real.parent, {real.name: text(content)})
    try:
        with open(os.open(path, os.O_WRONLY | os.O_APPEND), "wb") as stream:  # creates nothing
            stream.write(content.encode())
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ForgeError(f"Cannot write to {path}: {error.strerror or error}.") from error


def other_wheels(folder: Path, projects: Iterable[str], ours: Collection[str]) -> list[Path]:
    """Wheels of these projects that lie beside ours, and that a glob would install too."""
    names = set(map(canonicalize_name, projects))
    return [
        path
        for path in sorted(folder.glob("*.whl"))
        if path.name not in ours and canonicalize_name(path.name.partition("-")[0]) in names
    ]


def _is_stream(path: Path) -> bool:
    # /dev/stderr and /dev/fd/3 stand for open descriptors, also where those lead to plain files.
    folder = Path(os.path.realpath(path.parent))
    is_descriptor = folder == Path("/dev") or folder.is_relative_to("/proc")
    return is_descriptor or (path.exists() and not path.is_file())


def _write_all(folder: Path, writers: Mapping[str, Writer]) -> None:
    def aside(name: str, age: str) -> Path:
        return folder / f".{name}.{os.getpid()}.{age}.forge-part"

    for abandoned in folder.glob(".*.forge-part"):  # by a build that was killed
        abandoned.unlink()
    with ExitStack() as tidy, ExitStack() as undo:
        for name, write in writers.items():
            if (folder / name).is_dir():
                raise ForgeError(f"Cannot write {folder / name}: a folder has that name.")
            for age in ("new", "old"):
                tidy.callback(aside(name, age).unlink, missing_ok=True)
            with aside(name, "new").open("wb") as stream:
                write(stream)
                stream.flush()
                os.fsync(stream.fileno())
        for name in writers:
            if not os.path.lexists(final := folder / name):
                undo.callback(final.unlink, missing_ok=True)
            with suppress(OSError):  # there is no old one, or the file system has no hard links
                os.link(final, aside(name, "old"), follow_symlinks=False)
                undo.callback(aside(name, "old").replace, final)
            aside(name, "new").replace(final)
        undo.pop_all()


def text(content: str) -> Writer:
    return lambda stream: stream.write(content.encode())

"""Put files into the output folder: all of them whole, or none."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

from ..errors import ForgeError
from ..locking import locked

Writer = Callable[[IO[bytes]], object]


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


def _write_all(folder: Path, writers: Mapping[str, Writer]) -> None:
    parts = {name: folder / f".{name}.{os.getpid()}.forge-part" for name in writers}
    for abandoned in folder.glob(".*.forge-part"):  # by a build that was killed
        abandoned.unlink()
    try:
        for name, write in writers.items():
            if (folder / name).is_dir():
                raise ForgeError(f"Cannot write {folder / name}: a folder has that name.")
            with parts[name].open("wb") as stream:
                write(stream)
                stream.flush()
                os.fsync(stream.fileno())
        for name, part in parts.items():
            part.replace(folder / name)
    finally:
        for part in parts.values():
            part.unlink(missing_ok=True)


def text(content: str) -> Writer:
    return lambda stream: stream.write(content.encode())

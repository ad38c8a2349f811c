"""Downloaded wheels. Each lies in a folder named after its hash, which shows any damage."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.version import Version

from ..errors import ForgeError
from ..folders import cache_folder
from ..locking import locked
from ..record import sha256_of
from . import pip


def cached_wheel(name: str, version: Version, note: Callable[[str], None]) -> Path:
    folder = _root(name) / str(version)
    if wheel := _intact(folder):
        return wheel
    try:
        _root(name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}"
        raise ForgeError(
            f"There is no place for downloads ({cause}). Set FORGE_CACHE_DIR."
        ) from error
    with locked(_root(name)):
        if wheel := _intact(folder):  # another build fetched it meanwhile
            return wheel
        if any(folder.glob("*/*.whl")):
            note(f"The cached {name} {version} is damaged; fetching it again.")
        for abandoned in _root(name).glob(".part-*"):  # by a build that was killed
            shutil.rmtree(abandoned, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=_root(name), prefix=".part-") as scratch:
            download = pip.download(name, version, Path(scratch))
            wheel = folder / _hash(download) / download.name
            wheel.parent.mkdir(parents=True, exist_ok=True)
            return download.replace(wheel)


def unchecked_wheels(name: str, version: Version) -> list[Path]:
    return sorted((_root(name) / str(version)).glob("*/*.whl"))


def latest(name: str) -> Version:
    try:
        return pip.releases(name)[-1]
    except ForgeError as error:
        cached = sorted({Version(wheel.parts[-3]) for wheel in _root(name).glob("*/*/*.whl")})
        if not cached:
            raise
        raise ForgeError(
            f"No package index can be reached, so the latest {name} cannot be known. "
            f"Name a release with --source. Cached are: {', '.join(map(str, cached))}."
        ) from error


def _root(name: str) -> Path:
    return cache_folder() / name


def _intact(folder: Path) -> Path | None:
    return next((w for w in sorted(folder.glob("*/*.whl")) if _hash(w) == w.parent.name), None)


def _hash(path: Path) -> str:
    """Of the two halves' hashes, so that both cores share the work."""
    half = path.stat().st_size // 2 + 1
    with ThreadPoolExecutor(2) as pool:
        digests = pool.map(lambda start: sha256_of(path, start, half), (0, half))
        return hashlib.sha256(b"".join(digests)).hexdigest()

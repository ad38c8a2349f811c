"""Have files reach the disk, so that a loss of power cannot undo them."""

import errno
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# A link or a file that is gone has only its folder's entry. Some file systems flush no folder.
_NOTHING_TO_FLUSH = (errno.ELOOP, errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EINVAL)
_AT_ONCE = 16  # a file system then commits for many together


def flush(paths: Iterable[Path]) -> None:
    """Their contents, and their entries in their folders."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        [*pool.map(_flush, {it for path in paths for it in (path, path.parent)})]


def _flush(path: Path) -> None:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in _NOTHING_TO_FLUSH:
            raise

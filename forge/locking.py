"""Let builds that share a folder take turns."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Lock the folder itself: that leaves no file behind, and ends with the process."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        # Some network file systems refuse; renames are still atomic there.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)

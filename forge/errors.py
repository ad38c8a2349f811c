"""The one exception for bad usage and bad input."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike


class ForgeError(Exception):
    """Names the cause and the mend. The command line prints it and exits with 2."""


@contextmanager
def writing_to(folder: str | PathLike[str]) -> Iterator[None]:
    """A failed write, as on a full disk, names no file by itself."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(folder)
        raise

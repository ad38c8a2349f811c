"""Standard streams that never raise, so that a full disk or a closed pipe cuts no work short."""

import errno
import io
import os
from contextlib import suppress
from typing import Any, TextIO


class Outlet(io.RawIOBase):
    """Passes bytes on to a stream, and keeps the first failure for later."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream  # None where the process started with it closed
        self.failure: OSError | None = None
        encoding = stream.encoding if stream else "utf-8"
        self.text = io.TextIOWrapper(self, encoding, "backslashreplace", write_through=True)

    @property
    def name(self) -> str:
        return getattr(self._stream, "name", "")

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return bool(self._stream and not self.failure and self._stream.isatty())

    def fileno(self) -> int:
        return self._stream.fileno() if self._stream else super().fileno()

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest and not self.failure:
                if self._stream is None:
                    raise OSError(errno.EBADF, os.strerror(errno.EBADF))
                rest = rest[self._stream.buffer.write(rest) :]  # unbuffered, it may take a part
                self._stream.buffer.flush()
        except OSError as error:
            self.failure = error
            # Left open, it would be flushed at exit, and that failure would change the status.
            if self._stream:
                with suppress(OSError):
                    self._stream.close()
        return len(data)

"""Write a zip file. `zipfile` would deflate every member again; this copies their bytes."""

import os
import stat
import struct
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import IO

from ..errors import ForgeError
from ..tree import File

_EARLIEST, _LATEST = 315532800, 4354819198  # 1980 and 2107, the range of a zip timestamp
_UNIX, _DEFLATE, _UTF8_NAMES = 3 << 8, 8, 0x800
_NEEDS_DEFLATE, _NEEDS_ZIP64 = 20, 45
_MOST_ENTRIES = 0xFFFF


def write_zip(stream: IO[bytes], files: Mapping[str, File]) -> None:
    """The sources' size limit keeps all offsets under 4 GiB, so only the count needs ZIP64."""
    clock, day = _timestamp()
    plain = [name for name, file in files.items() if not file.is_deflated]
    with ThreadPoolExecutor() as pool:
        fresh = dict(zip(plain, pool.map(lambda name: files[name].deflated(), plain), strict=True))

    directory, offset = [], 0
    for name, file in files.items():
        encoded, content = name.encode(), fresh.get(name, file.content)
        flags = 0 if name.isascii() else _UTF8_NAMES
        sizes = (file.crc, len(content), file.size, len(encoded), 0)
        shared = struct.pack("<5H3I2H", _NEEDS_DEFLATE, flags, _DEFLATE, clock, day, *sizes)
        mode = stat.S_IFREG | (0o755 if file.executable else 0o644)
        directory += [
            struct.pack("<4sH", b"PK\x01\x02", _UNIX | _NEEDS_DEFLATE),
            shared,
            struct.pack("<3H2I", 0, 0, 0, mode << 16, offset),
            encoded,
        ]
        offset += stream.write(b"PK\x03\x04" + shared + encoded) + stream.write(content)
    size = stream.write(b"".join(directory))
    stream.write(_end(len(files), size, offset))


def _end(count: int, size: int, offset: int) -> bytes:
    capped = min(count, _MOST_ENTRIES)
    end = struct.pack("<4s4H2IH", b"PK\x05\x06", 0, 0, capped, capped, size, offset, 0)
    if count < _MOST_ENTRIES:
        return end
    versions = (_UNIX | _NEEDS_ZIP64, _NEEDS_ZIP64)
    end64 = struct.pack(
        "<4sQ2H2I4Q", b"PK\x06\x06", 44, *versions, 0, 0, count, count, size, offset
    )
    return end64 + struct.pack("<4sIQI", b"PK\x06\x07", 0, offset + size, 1) + end


def _timestamp() -> tuple[int, int]:
    given = os.environ.get("SOURCE_DATE_EPOCH") or "0"
    try:
        at = time.gmtime(min(max(int(given), _EARLIEST), _LATEST))
    except ValueError:
        raise ForgeError(f"SOURCE_DATE_EPOCH must be whole seconds, not {given!r}.") from None
    clock = at.tm_hour << 11 | at.tm_min << 5 | at.tm_sec // 2
    return clock, (at.tm_year - 1980) << 9 | at.tm_mon << 5 | at.tm_mday

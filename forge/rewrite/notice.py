"""The line that marks a file as modified, and names the transforms."""

import re
from collections.abc import Iterable

from .layout import Layout

_NOTICE = b"# Modified by forge: "
_CODING_LINE = re.compile(rb"[ \t\f]*#.*coding[:=]")
_WITHIN_BYTES = 8000


def authors(source: bytes) -> list[str]:
    """The transforms that have changed this file."""
    start = source.find(_NOTICE, 0, _WITHIN_BYTES)
    if start < 0:
        return []
    line = source[start : start + _WITHIN_BYTES].splitlines()[0]
    return line.removeprefix(_NOTICE).decode(errors="replace").strip().split(", ")


def with_notice(path: str, data: bytes, ids: Iterable[str]) -> bytes:
    """Below the comments at the top: a shebang or coding line must keep its place."""
    file = Layout(path, data)
    lines = file.text.splitlines(keepends=True)
    at = 2 if len(lines) > 1 and not lines[0].strip() and _CODING_LINE.match(lines[1]) else 0
    while at < len(lines) and lines[at].lstrip().startswith(b"#") and lines[at][-1] in b"\r\n":
        if lines[at].startswith(_NOTICE):
            del lines[at]
        else:
            at += 1
    names = ", ".join(sorted({*ids, *authors(data)}))
    lines.insert(at, _NOTICE + (names + file.newline).encode())
    return file.source.encode(b"".join(lines))

"""Put edits into a file's bytes, and mark the file as modified."""

import re
from collections.abc import Iterable

from .editor import Editor
from .outcome import Drift, Edit

_NOTICE = b"# Modified by forge: "
_CODING_LINE = re.compile(rb"[ \t\f]*#.*coding[:=]")


def spliced(file: Editor, edits: Iterable[Edit], ids: Iterable[str]) -> bytes:
    # Two transforms may ask for the same import.
    distinct = {(edit.start, edit.end, edit.text): edit for edit in edits}.values()
    pieces, position = [], 0
    for edit in sorted(distinct):
        if edit.start < position:
            line = file.text.count(b"\n", 0, edit.start) + 1
            raise Drift(file.path, line, "sites apart from each other", "one inside another")
        pieces += [file.text[position : edit.start], edit.text]
        position = edit.end
    text = _with_notice(b"".join([*pieces, file.text[position:]]), set(ids), file.newline)
    return text if file.encoding == "utf-8" else text.decode().encode(file.encoding)


def has_notice(source: bytes) -> bool:
    return source.find(_NOTICE, 0, 2000) >= 0


def _with_notice(text: bytes, ids: set[str], newline: str) -> bytes:
    """Below the comments at the top: a shebang or coding line must keep its place."""
    lines = text.splitlines(keepends=True)
    at = 2 if len(lines) > 1 and not lines[0].strip() and _CODING_LINE.match(lines[1]) else 0
    while at < len(lines) and lines[at].lstrip().startswith(b"#"):
        if lines[at].startswith(_NOTICE):
            ids |= set(lines.pop(at).removeprefix(_NOTICE).decode().strip().split(", "))
        else:
            at += 1
    lines.insert(at, _NOTICE + (", ".join(sorted(ids)) + newline).encode())
    return b"".join(lines)

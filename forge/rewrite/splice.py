"""Put edits into a file's bytes, and mark the file as modified."""

import re
from collections.abc import Iterable

from .editor import Editor
from .outcome import Drift, Edit

_NOTICE = b"# Modified by forge: "
# A coding line must stay within the first two lines, even below a blank one.
_HEADER = re.compile(rb"(?:[ \t\f]*\r?\n(?=[ \t\f]*#.*coding))?(?:[ \t\f]*#.*\n)*")
_EARLIER_NOTICE = re.compile(rb"^" + _NOTICE + rb"([\w, -]+)", re.MULTILINE)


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


def _with_notice(text: bytes, ids: set[str], newline: str) -> bytes:
    header = _HEADER.match(text)
    assert header is not None
    start = end = header.end()
    if earlier := _EARLIER_NOTICE.search(text, 0, end):
        ids |= set(earlier[1].decode().split(", "))
        (start, end), newline = earlier.span(), ""
    return text[:start] + _NOTICE + (", ".join(sorted(ids)) + newline).encode() + text[end:]

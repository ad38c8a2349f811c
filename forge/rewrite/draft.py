"""What one transform wants of one file. Offsets count bytes of the file's UTF-8 form."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..parsing import Source

Span = tuple[int, int]


@dataclass(frozen=True, order=True)
class Edit:
    start: int
    end: int
    rank: int
    """Orders insertions at one place: the ends of blocks first, and a decorator last."""
    text: bytes = field(compare=False)
    anchor: Span | None = field(default=None, compare=False)
    """The statement beside which an insertion stands. An import has none."""

    def touches(self, span: Span) -> bool:
        if self.anchor:
            return contains(span, self.anchor) or span[0] < self.start < span[1]
        return self.start < span[1] and span[0] < self.end

    @property
    def identity(self) -> tuple[int, int, bytes]:
        return self.start, self.end, self.text

    @property
    def is_import(self) -> bool:
        return self.start == self.end and not self.anchor


@dataclass
class Draft:
    before: bytes
    after: bytes = b""
    """With these edits alone."""
    is_new: bool = False
    edits: list[Edit] = field(default_factory=list)
    reads: list[Span] = field(default_factory=list)
    """Code that the edits were made from, beside what they replace."""
    copies: list[Span] = field(default_factory=list)
    """The part of that which has gone into new code."""
    pins: list[Span] = field(default_factory=list)
    """Code whose meaning the transform relies on."""
    anchors: list[int] = field(default_factory=list)
    """The lines of the statements beside which it inserts."""
    settled: list[Span] = field(default_factory=list)
    """Code that is accounted for: rewritten, left for a reason, or shown harmless."""
    names: dict[str, str] = field(default_factory=dict)
    """The names that it adds to the file, each with what it stands for."""
    moves: dict[str, str | None] = field(default_factory=dict)
    prunes: bool = False
    joint: set[tuple[int, int, bytes]] = field(default_factory=set)
    """The edits that other transforms may make as well. Each is made once."""

    @property
    def erased(self) -> set[str]:
        """The words of the code that the edits take away."""
        text = Source(self.before).text.encode()
        code = b" ".join(text[edit.start : edit.end] for edit in self.edits)
        return set(re.findall(r"\w+", code.decode()))

    def has_settled(self, span: Span) -> bool:
        """What an edit only copies from the code that it replaces is still open."""
        copied = [copy for copy in self.copies if contains(copy, span)]
        return any(
            contains(done, span) and not any(c != done and contains(done, c) for c in copied)
            for done in self.settled
        )


class Overlap(Exception):
    """Two edits want the same bytes. The argument is the offset."""


def contains(outer: Span, inner: Span) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def merged(drafts: Iterable[Draft]) -> list[Edit]:
    edits: list[Edit] = []
    made: set[tuple[int, int, bytes]] = set()
    for draft in drafts:
        edits += [edit for edit in draft.edits if edit.identity not in made & draft.joint]
        made |= draft.joint
    return edits


def spliced(text: bytes, edits: Iterable[Edit], span: Span | None = None) -> bytes:
    position, end = span or (0, len(text))
    pieces, imports, removal = [], set(), None
    for edit in sorted(edits):
        if edit.start < position:
            # A removal takes the blank lines above it along, and new lines may go below those.
            blanks = text[removal : edit.start]
            if removal is None or edit.start < edit.end or blanks.strip():
                raise Overlap(edit.start)
            pieces += [blanks, edit.text]
            removal = edit.start
            continue
        if edit.is_import:
            if edit.text in imports:  # two transforms may ask for the same one
                continue
            imports.add(edit.text)
        pieces += [text[position : edit.start], edit.text]
        position, removal = edit.end, None if edit.text else edit.start
    return b"".join([*pieces, text[position:end]])

"""A plan's source changes as a unified diff."""

import difflib
import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ..plan import Plan
from .text import count, styled, table

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@dataclass(frozen=True)
class FileChange:
    path: str
    before: bytes | None
    after: bytes | None
    origin: str = ""
    """Of a carried file. `before` is then the file there, which the source lacks."""

    @cached_property
    def patch(self) -> list[bytes]:
        # No `diff --git` line: with one, `git apply` below a repository's root skips the file.
        end = "\t" if " " in self.path else ""
        old = "/dev/null" if self.before is None else f"a/{self.path}{end}"
        new = "/dev/null" if self.after is None else f"b/{self.path}{end}"
        lines = difflib.diff_bytes(
            difflib.unified_diff,
            io.BytesIO(self.before or b"").readlines(),
            io.BytesIO(self.after or b"").readlines(),
            old.encode(),
            new.encode(),
        )
        unended = b"\n\\ No newline at end of file\n"
        return [line if line.endswith(b"\n") else line + unended for line in lines]

    def tally(self, sign: bytes) -> int:
        return sum(line.startswith(sign) for line in self.patch[2:])


def file_changes(plan: Plan) -> list[FileChange]:
    carried = {
        c.file: (outcome.drafts[c.file].before, f"carried from {c.origin} of {c.release}")
        for outcome in plan.outcomes
        for c in outcome.carried
    }
    return [
        FileChange(path, before, data, origin)
        for part in plan.parts
        for path, data in sorted({**part.changes, **dict.fromkeys(part.removed)}.items())
        for before, origin in [carried.get(path, (part.tree.sources.get(path), ""))]
    ]


def as_patch(changes: list[FileChange]) -> bytes:
    """To be applied, it has to bring the carried files along. They come first, as they were."""
    whole = [FileChange(c.path, None, c.before) for c in changes if c.origin and c.before]
    # No patch adds an empty file.
    edits = [replace(c, before=c.before or None) if c.origin else c for c in changes]
    return b"".join(line for change in whole + edits for line in change.patch)


def in_colour(changes: list[FileChange]) -> Iterator[str]:
    for change in changes:
        if change.origin:
            yield styled(change.origin, None, bold=True) + "\n"
        for number, line in enumerate(change.patch):
            text = line.decode(errors="replace").rstrip("\r\n")
            is_header = number < 2
            yield styled(text, None if is_header else _COLOURS.get(text[:1]), bold=is_header) + "\n"


def as_stat(changes: list[FileChange]) -> list[str]:
    rows = [(c.path, f"+{c.tally(b'+')}", f"-{c.tally(b'-')}", c.origin) for c in changes]
    added, removed = (sum(change.tally(sign) for change in changes) for sign in (b"+", b"-"))
    return [*table(rows, ""), f"{count(len(changes), 'file')} changed, +{added} -{removed}"]

"""A plan's source changes as a unified diff."""

import difflib
import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ..plan import Plan
from .text import count, styled, table

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@dataclass(frozen=True)
class FileChange:
    path: str
    before: bytes | None
    after: bytes

    @cached_property
    def patch(self) -> list[bytes]:
        # No `diff --git` line: with one, `git apply` below a repository's root skips the file.
        end = "\t" if " " in self.path else ""
        old = "/dev/null" if self.before is None else f"a/{self.path}{end}"
        lines = difflib.diff_bytes(
            difflib.unified_diff,
            io.BytesIO(self.before or b"").readlines(),
            io.BytesIO(self.after).readlines(),
            old.encode(),
            f"b/{self.path}{end}".encode(),
        )
        unended = b"\n\\ No newline at end of file\n"
        return [line if line.endswith(b"\n") else line + unended for line in lines]

    def tally(self, sign: bytes) -> int:
        return sum(line.startswith(sign) for line in self.patch[2:])


def file_changes(plan: Plan) -> list[FileChange]:
    return [
        FileChange(path, part.tree.sources.get(path), data)
        for part in plan.parts
        for path, data in sorted(part.changes.items())
    ]


def as_patch(changes: list[FileChange]) -> bytes:
    return b"".join(line for change in changes for line in change.patch)


def in_colour(changes: list[FileChange]) -> Iterator[str]:
    for change in changes:
        for number, line in enumerate(change.patch):
            text = line.decode(errors="replace").rstrip("\r\n")
            is_header = number < 2
            yield styled(text, None if is_header else _COLOURS.get(text[:1]), bold=is_header) + "\n"


def as_stat(changes: list[FileChange]) -> list[str]:
    rows = [(change.path, f"+{change.tally(b'+')}", f"-{change.tally(b'-')}") for change in changes]
    added, removed = (sum(change.tally(sign) for change in changes) for sign in (b"+", b"-"))
    return [*table(rows, ""), f"{count(len(changes), 'file')} changed, +{added} -{removed}"]

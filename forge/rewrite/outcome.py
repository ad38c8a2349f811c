"""What a run of one transform came to."""

from dataclasses import dataclass, field
from enum import Enum


class Status(str, Enum):
    APPLIED = "applied"
    ALREADY_APPLIED = "already-applied"
    NOT_NEEDED = "not-needed"
    SKIPPED = "skipped"
    DRIFTED = "drifted"

    @property
    def fault_is_absent(self) -> bool:
        return self not in (Status.SKIPPED, Status.DRIFTED)


@dataclass(frozen=True, order=True)
class Site:
    file: str
    line: int


@dataclass(frozen=True, order=True)
class Finding:
    """A site with something to say about it: why it was left, or what an audit saw."""

    file: str
    line: int
    reason: str


@dataclass(frozen=True, order=True)
class Left(Finding):
    feature: str = ""
    """What a user would call the thing that this site belongs to."""


@dataclass
class Drift(Exception):
    """Upstream moved, or changed to a shape that the transform does not know."""

    file: str
    line: int | None
    expected: str
    found: str


@dataclass(frozen=True, order=True)
class Edit:
    """New text for a byte range of a file's UTF-8 form."""

    start: int
    end: int
    text: bytes = field(compare=False)


@dataclass
class Outcome:
    id: str
    status: Status
    sites: list[Site] = field(default_factory=list)
    left: list[Left] = field(default_factory=list)
    drift: list[Drift] = field(default_factory=list)
    evidence: str = ""
    edits: dict[str, list[Edit]] = field(default_factory=dict)
    runtime: set[str] = field(default_factory=set)

"""What a run of one transform came to."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, field
from enum import Enum

from .draft import Draft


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

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        # An exception is pickled by its positional arguments, and this may have had none.
        return type(self), astuple(self)


@dataclass(frozen=True, order=True)
class Carried:
    """A file that was added from another release, and its path there."""

    file: str
    release: str
    origin: str
    digest: str = ""
    """Of the file as it is there."""


@dataclass(frozen=True, order=True)
class Extension:
    """A class, and the class of the runtime that has become one of its bases."""

    kind: str
    base: str


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """Why a change of upstream's, or a misfit, may stay. It gives one of the three."""

    harmless: str = ""
    """The reason."""
    ported: str = ""
    """The transform that follows the change. The verdict holds only where that one applies."""
    refused: str = ""
    """The feature that alone reaches the code. It holds only while a transform refuses that."""


Verdicts = Mapping[str, Mapping[str, Verdict]]
"""By the name that the report gives, and then by the form that was judged."""


@dataclass
class Outcome:
    id: str
    status: Status
    sites: list[Site] = field(default_factory=list)
    left: list[Left] = field(default_factory=list)
    drift: list[Drift] = field(default_factory=list)
    evidence: str = ""
    runtime: set[str] = field(default_factory=set)
    carried: list[Carried] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)
    """The features that its code refuses at start, each with the reason."""
    supplied: set[str] = field(default_factory=set)
    """The qualified names that upstream lacks, and that its code makes up for."""
    judged: dict[str, dict[str, Verdict]] = field(default_factory=dict)
    drafts: dict[str, Draft] = field(default_factory=dict)
    """For each file that it changed, or whose code it relies on."""
    tidied: dict[str, Draft] = field(default_factory=dict)
    """The removal of unused imports, after all transforms. The last one to ask for it has it."""
    removed: set[str] = field(default_factory=set)
    """The modules that it has deleted."""
    extensions: set[Extension] = field(default_factory=set)
    recognised: dict[tuple[str, str], str] = field(default_factory=dict)
    """Fingerprints, by the path and the text of the code."""
    gone: list[str] = field(default_factory=list)
    """Patterns that the forged tree must not hold."""
    needs: list[str] = field(default_factory=list)
    """The qualified names that its code reads from upstream."""
    revisited: list[Site] = field(default_factory=list)
    """The sites that needed no change, or lay in files that it had rewritten before."""
    objections: list[Drift] = field(default_factory=list)
    """The drift that it found there."""

    @property
    def changed(self) -> dict[str, Draft]:
        return {path: draft for path, draft in self.drafts.items() if draft.edits or draft.is_new}


Faults = list[tuple[str, Drift]]
"""What the gate finds, each with the id of a transform that had a hand in it."""

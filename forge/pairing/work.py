"""The work that a new release makes, in the order in which to do it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from packaging.version import Version

from .check import Pairing
from .mismatch import Mismatch
from .moves import Moves, code_of

# A name that is gone hides what else is wrong with it, and a misfit is mended before it is judged.
MOVED, BROKEN, CHANGED = KINDS = "moved", "broken", "changed"


@dataclass(frozen=True)
class Task:
    kind: str
    name: str
    """In the main distribution."""
    breaks: Sequence[Mismatch]
    before: str
    after: str
    homes: dict[str, str] = field(default_factory=dict)
    """For the names that have only moved, where each seems to be."""

    @property
    def features(self) -> list[str]:
        return sorted({it.feature or "the core" for it in self.breaks})


def last_known(pairing: Pairing) -> str:
    """The newest release before this one that the plugin has been run with."""
    proven = map(Version, pairing.companion.proven.get(pairing.own_release, ()))
    earlier = [it for it in proven if it < Version(pairing.main.version.public)]
    return str(max(earlier, default=pairing.own_release))


def tasks(pairing: Pairing, mismatches: Sequence[Mismatch], since: str) -> list[Task]:
    fatal = sorted((it for it in mismatches if it.is_fatal), key=_subject)
    groups = [[*same] for _, same in groupby(fatal, _subject)]
    return sorted(_tasks(pairing, groups, since), key=lambda task: KINDS.index(task.kind))


def _tasks(pairing: Pairing, groups: list[list[Mismatch]], since: str) -> Iterator[Task]:
    if not groups:
        return
    sources = dict(pairing.release(since))
    moves = Moves(sources, pairing.main.sources)
    earlier = {it.key: it.code for it in pairing.duties_over(sources) if it.form}
    for breaks in groups:
        first = breaks[0]
        name = first.missing
        if first.is_change:
            yield Task(CHANGED, name, breaks, earlier.get(first.key, ""), first.after)
            continue
        names = [*dict.fromkeys(f"{name}.{it}" for one in breaks for it in one.names)] or [name]
        homes = {it: home for it in names if first.is_gone and (home := moves.new_home(it))}
        before = "\n".join(code_of(sources, it) for it in names)
        after = "\n".join(code_of(pairing.main.sources, homes.get(it, it)) for it in names)
        yield Task(MOVED if homes else BROKEN, name, breaks, before, after, homes)


def _subject(mismatch: Mismatch) -> tuple[bool, str, str]:
    return mismatch.is_change, mismatch.missing, mismatch.form if mismatch.is_change else ""

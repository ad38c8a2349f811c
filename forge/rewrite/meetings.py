"""Where transforms meet in one piece of code: who goes first, and whether both got their way."""

from collections import Counter
from collections.abc import Iterator, Sequence

from .draft import Draft, Span
from .layout import Layout
from .outcome import Drift, Outcome


def ready(pending: Sequence[Outcome]) -> list[Outcome]:
    """Those that need no other's result. Where all do, the one that can best do without."""
    free = [one for one in pending if not any(_waits(one, other) for other in pending)]
    if free:
        return free

    def upset_by(one: Outcome) -> list[Outcome]:
        return [other for other in pending if any(_paths(one, other, pins_only=True))]

    first = min(pending, key=lambda one: bool(upset_by(one)))
    for other in upset_by(first):
        path = next(_paths(first, other, pins_only=True))
        expected = f"{first.id} and {other.id} to leave alone what the other relies on"
        first.drift.append(Drift(path, None, expected, "each changes it"))
    return [first]


def check_repeat(first: Outcome, again: Outcome, before: Sequence[Outcome]) -> None:
    """Over the others' result, a transform must find its sites again, and undo nothing."""
    met = [other.id for other in before if _waits(first, other)] or [o.id for o in before]
    both = f"{first.id} to apply together with {' and '.join(met)}"
    for drift in again.drift:
        drift.expected += f", for {both}"
    if again.drift:
        return
    for path in _sites(first) - _sites(again):
        again.drift.append(Drift(path, _line(again, path), both, "a site of the first is gone"))
    for path, draft in again.changed.items():
        if path in first.changed and _overwrites(first.drafts[path], draft):
            again.drift.append(Drift(path, _line(again, path), both, "the first undoes the other"))


def _sites(outcome: Outcome) -> Counter[str]:
    return Counter(site.file for site in outcome.sites)


def _line(outcome: Outcome, path: str) -> int | None:
    return next((site.line for site in outcome.sites if site.file == path), None)


def _overwrites(first: Draft, again: Draft) -> bool:
    """Whether an edit gives the same text as it did, though what it replaces has changed."""
    was, now = (_replacements(draft) for draft in (first, again))
    return bool({text for _, text in was - now} & {text for _, text in now - was})


def _replacements(draft: Draft) -> set[tuple[bytes, bytes]]:
    old = Layout("", draft.before).text
    return {(old[e.start : e.end].strip(), e.text) for e in draft.edits if e.start < e.end}


def _waits(one: Outcome, other: Outcome) -> bool:
    return any(_paths(one, other, pins_only=False))


def _paths(one: Outcome, other: Outcome, *, pins_only: bool) -> Iterator[str]:
    """The files in which the other changes what this one has built on."""
    for path in sorted(one.drafts.keys() & other.drafts.keys()) if one is not other else ():
        mine, theirs = one.drafts[path], other.drafts[path]
        spans: list[Span] = list(mine.pins)
        if not pins_only:
            own = (e for e in mine.edits if e.identity not in mine.joint & theirs.joint)
            spans += mine.reads + [(e.start, e.end) for e in own if e.start < e.end]
            clash = any(theirs.names.get(name, it) != it for name, it in mine.names.items())
            if clash or theirs.is_new:
                yield path
        if any(edit.touches(span) for edit in theirs.edits for span in spans):
            yield path

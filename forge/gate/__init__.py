"""The gate: what must hold of a forged tree before it may become a wheel. None of it is run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from ..rewrite.context import Main
from ..rewrite.engine import run, spread
from ..rewrite.index import Index
from ..rewrite.lines import StockLines
from ..rewrite.notice import authors
from ..rewrite.outcome import Drift, Faults, Outcome, Site
from ..rewrite.transform import Transform
from ..rewrite.workspace import Workspace
from . import behaviours, files, needs


def check(
    stock: Workspace,
    changes: Mapping[str, bytes],
    transforms: Sequence[Transform],
    outcomes: Mapping[str, Outcome],
    main: Main,
) -> Faults:
    gate = _Gate(stock, changes, outcomes, main)
    sound = [transform for transform in transforms if not outcomes[transform.id].drift]
    found = spread(stock, lambda transform: [*gate.faults(transform)], sound)
    return [fault for faults in found for fault in faults]


class _Gate:
    def __init__(
        self,
        stock: Workspace,
        changes: Mapping[str, bytes],
        outcomes: Mapping[str, Outcome],
        main: Main,
    ) -> None:
        self._stock, self._changes, self._outcomes, self._main = stock, changes, outcomes, main
        self._forged = stock.with_changes(changes)
        self._lines = StockLines(stock.sources, changes)
        self._removed = {path for outcome in outcomes.values() for path in outcome.removed}
        self._of_helpers: dict[str, list[Drift]] = {}
        self._authors = {
            path: [o.id for o in outcomes.values() if path in o.changed and not o.drift]
            for path in changes
        }

    @cached_property
    def _index(self) -> Index:
        main, helpers = self._main, self._stock.runtime.sources
        return Index({**main.workspace.sources, **main.changes, **self._forged.sources, **helpers})

    def faults(self, transform: Transform) -> Iterator[tuple[str, Drift]]:
        outcome = self._outcomes[transform.id]
        runtime = self._stock.runtime
        helpers = runtime.files(outcome.runtime)
        own = [*needs.unmet([*outcome.needs, *behaviours.needs(helpers)], self._index)]
        for path in helpers:
            own += self._helper_faults(path)
        for extension in sorted(outcome.extensions):
            own += map(self._lines.of, behaviours.hidden(extension, helpers, self._index))
        users = needs.remaining(outcome.gone, self._forged)
        own += (self._lines.of(it) for it in users if it.file not in self._removed)
        yield from ((transform.id, drift) for drift in own)

        for path in (path for path in outcome.changed if self._authors[path][0] == transform.id):
            ids = self._authors[path]
            broken = [*files.faults(path, self._stock, self._forged, self._index)]
            yield from ((id, self._naming(drift, ids)) for drift in broken for id in ids)
            if broken:
                return
        # A look at the changed files alone is quick, but what it finds may have a reason elsewhere.
        changed = self._forged.among(self._changes, *transform.files)
        is_suspect = changed and any(self._leftovers(transform, outcome, changed))
        for drift in self._leftovers(transform, outcome, ()) if is_suspect else ():
            others = [id for id in self._authors[drift.file] if id != transform.id]
            yield transform.id, self._naming(drift, [transform.id, *others])

    def _helper_faults(self, path: str) -> list[Drift]:
        """Many transforms ship the same helpers."""
        if path not in self._of_helpers:
            runtime = self._stock.runtime
            found = files.helper_faults(path, runtime.sources[path], runtime, self._index)
            self._of_helpers[path] = [*found]
        return self._of_helpers[path]

    def _leftovers(
        self, transform: Transform, outcome: Outcome, only: Sequence[str]
    ) -> Iterator[Drift]:
        """A second run must find nothing but the sites of the first, whoever wrote the code."""
        again = run(transform, self._forged, self._main, only)
        sites = [*again.sites, *(s for s in again.revisited if s.file in outcome.changed)]
        # The place of an insertion may now be beside what another has inserted. Only more are new.
        for path, draft in outcome.changed.items():
            lines = again.drafts[path].anchors if path in again.drafts else []
            sites += [Site(path, line) for line in lines if len(lines) > len(draft.anchors)]
        left = [Drift(s.file, s.line, "no site left once rewritten", "one") for s in sites]
        by_others = [d for d in again.objections if (t := self._new_text(d)) and not authors(t)]
        for drift in [*again.drift, *by_others, *left]:
            if drift.file in self._changes and not self._is_own(drift, outcome):
                yield drift

    def _is_own(self, drift: Drift, outcome: Outcome) -> bool:
        if drift.file not in outcome.changed:
            return False
        text = self._new_text(drift)
        if text is not None and text in outcome.drafts[drift.file].after.splitlines():
            return True
        drafts = (self._outcomes[id].drafts[drift.file] for id in self._authors[drift.file])
        inserted = b"".join(edit.text for draft in drafts for edit in draft.edits if edit.anchor)
        known = [*outcome.sites, *outcome.revisited]
        is_anothers = text in inserted.splitlines()
        return not is_anothers and Site(drift.file, self._lines.of(drift).line or 0) in known

    def _new_text(self, drift: Drift) -> bytes | None:
        return self._lines.new_text(drift.file, drift.line) if drift.line else None

    def _naming(self, drift: Drift, ids: Sequence[str]) -> Drift:
        together = f", after {' and '.join(ids)} together" if len(ids) > 1 else ""
        return replace(self._lines.of(drift), expected=drift.expected + together)

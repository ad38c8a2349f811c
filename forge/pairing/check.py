"""All breaks of a pair that have no verdict."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from packaging.version import Version

from ..errors import ForgeError
from ..rewrite.lines import StockLines
from ..rewrite.module import Module
from ..rewrite.names import Function
from ..rewrite.outcome import Outcome, Site
from ..target import Baseline, Companion
from ..tree import Tree, digest
from . import changes, reach
from .duties import Duty
from .misfits import misfits
from .mismatch import Mismatch
from .pair import Pair
from .verdicts import GONE, Judge, refused_by


@dataclass
class Pairing:
    companion: Companion
    plugin: Tree
    main: Tree
    forged_plugin: Mapping[str, bytes]
    forged_main: Mapping[str, bytes]
    runtime: str
    outcomes: Sequence[Outcome]
    release: Callable[[str], Mapping[str, bytes]]
    """Opens another release of the main distribution."""

    @cached_property
    def pair(self) -> Pair:
        return self._pair(self.forged_plugin, self.forged_main)

    @cached_property
    def own_release(self) -> str:
        """A released plugin bears its number. A development version follows the last release."""
        version = self.plugin.version
        earlier = [it for it in self.companion.baselines if Version(it) <= version]
        if version.is_prerelease and earlier:
            return max(earlier, key=Version)
        return version.base_version

    def misfits(self, scratch: Path) -> list[Mismatch]:
        """`scratch` is an empty folder for the type checker."""
        roots = [*reach.entry_points(self.plugin), *self.companion.reached_modules]
        supplied = {name for outcome in self.outcomes for name in outcome.supplied}
        found = misfits(self.pair, roots, supplied, scratch)
        # These are the plugin's as it was released, so to skip their fix is the user's choice.
        judge = Judge(self.companion.known_misfits, self.outcomes, {it.id for it in self.outcomes})
        return self._in_order([it for it in found if not judge.clears(it.key, it.form)])

    def changes(self) -> list[Mismatch]:
        """The plugin's own release is read only for what its recorded baseline leaves open."""
        baseline = self.companion.baselines.get(self.own_release)
        is_own = self.main.version.public == self.own_release
        if not baseline:
            found = [] if is_own else self.unjudged()
            return self._against_own_release(found) if any(it.form for it in found) else []
        if baseline.digest == self._digest:
            return []
        found = changes.changed(self.unjudged(), baseline.forms)
        # In its own release, an override that the baseline lacks is one that someone has added.
        found = [it for it in found if not is_own or it.problem or it.key in baseline.forms]
        try:
            return self._against_own_release(found) if found else []
        except ForgeError:  # the changes are certain, and only cannot be shown
            return self._reported(found, [])

    def duties_over(self, release: Mapping[str, bytes]) -> list[Duty]:
        """Of the plugin as it is and as it was: a port may have pointed it to a later name."""
        main = {**self._helpers, **release}
        forged, stock = (
            changes.duties(self._pair(plugin, main))
            for plugin in (self.forged_plugin, self.plugin.sources)
        )
        known = {duty.key for duty in (*forged, *stock) if duty.form}
        return [duty for duty in (*forged, *stock) if duty.form or duty.key not in known]

    def baseline(self) -> Baseline:
        """For a pair of the plugin and its own release."""
        found = [*changes.duties(self.pair), *self.duties_over(self.release(self.own_release))]
        return Baseline(digest=self._digest, forms=changes.forms(found))

    def unjudged(self) -> list[Duty]:
        """Most of them have not changed."""
        ran = {it.id for it in self.outcomes if (it.changed or it.sites) and not it.drift}
        judge = Judge(self.companion.verdicts, self.outcomes, ran)
        return [it for it in changes.duties(self.pair) if not judge.clears(it.key, it.form or GONE)]

    def _against_own_release(self, found: list[Duty]) -> list[Mismatch]:
        earlier = self.duties_over(self.release(self.own_release))
        return self._reported(changes.changed(found, changes.forms(earlier)), earlier)

    def _reported(self, found: list[Duty], earlier: list[Duty]) -> list[Mismatch]:
        told = changes.mismatches(found, earlier, self.own_release, self.pair.feature)
        return self._in_order([*told])

    def _pair(self, plugin: Mapping[str, bytes], main: Mapping[str, bytes]) -> Pair:
        return Pair(self.companion, plugin, main, self.runtime, refused_by(self.outcomes))

    def _in_order(self, found: list[Mismatch]) -> list[Mismatch]:
        found = [it if it.is_refused else _with_code(it, self.pair.whole(it.file)) for it in found]
        lines = StockLines(self.plugin.sources, self.forged_plugin)
        return sorted({replace(it, line=lines.of(Site(it.file, it.line)).line) for it in found})

    @cached_property
    def _digest(self) -> str:
        return digest({path: self.main.files[path] for path in self.main.sources})

    @property
    def _helpers(self) -> dict[str, bytes]:
        folder = self.runtime.replace(".", "/") + "/"
        return {path: data for path, data in self.forged_main.items() if path.startswith(folder)}


def _with_code(mismatch: Mismatch, file: Module) -> Mismatch:
    """The statement on its line. For a patch, also the function that it puts in place."""
    found = [it for it in ast.walk(file.tree) if isinstance(it, ast.stmt)]
    shown = [it for it in found if it.lineno <= mismatch.line <= (it.end_lineno or 0)][-1:]
    match shown:
        case [ast.Assign(_, ast.Name(word))] if mismatch.is_change:
            shown[:0] = [it for it in found if isinstance(it, Function) and it.name == word]
        case [ast.ClassDef() as kind]:
            return replace(mismatch, plugin=file.excerpt(kind).partition(":\n")[0] + ": ...\n")
    return replace(mismatch, plugin="\n".join(map(file.excerpt, shown)))

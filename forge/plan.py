"""Everything that a build would write, held in memory. `build`, `diff` and `check` share it."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import Version

from . import __version__, gate, manifest, metadata
from .carrying import Releases
from .errors import ForgeError, writing_to
from .manifest import Manifest
from .metadata import RequirementChange
from .pairing.check import Pairing
from .pairing.mismatch import Mismatch
from .rewrite import seals
from .rewrite.context import Main
from .rewrite.engine import rewrite, settle, spread
from .rewrite.notice import authors
from .rewrite.outcome import Faults, Outcome, Status
from .target import Distribution, Target
from .tree import File, Tree, digest


@dataclass
class Part:
    """One wheel to be."""

    target: Target
    distribution: Distribution
    tree: Tree
    version: Version
    outcomes: list[Outcome]
    changes: dict[str, bytes]
    """The new contents of changed and added files."""
    requirement_changes: list[RequirementChange]
    earlier: Manifest | None
    """The input's own manifest, where it is forged already."""
    companion_of: str | None = None

    @cached_property
    def files(self) -> dict[str, File]:
        runnable = {path for path, file in self.tree.files.items() if file.executable}
        changed = {path: File.of(data, path in runnable) for path, data in self.changes.items()}
        kept = {path: file for path, file in self.tree.files.items() if path not in self.removed}
        return kept | changed

    @property
    def sources(self) -> dict[str, bytes]:
        """The Python files as they are forged."""
        forged = {**self.tree.sources, **self.changes}
        return {path: data for path, data in forged.items() if path not in self.removed}

    @cached_property
    def removed(self) -> set[str]:
        return {path for outcome in self.outcomes for path in outcome.removed}

    @property
    def added(self) -> list[str]:
        return sorted(self.changes.keys() - self.tree.files.keys())

    @property
    def metadata(self) -> bytes:
        stock = self.tree.dist_info["METADATA"].read()
        return metadata.rewritten(stock, self.version, self.requirement_changes)

    @property
    def recorded(self) -> list[Outcome]:
        """The outcomes as seen from the stock source: a forged input keeps its own."""
        return self.earlier.transforms if self.earlier else self.outcomes

    @cached_property
    def manifest(self) -> Manifest:
        source = {"name": self.tree.name, "version": str(self.tree.version)}
        base = self.earlier or Manifest(
            forge=__version__,
            target=self.target.name,
            source=source | {"digest": digest(self.tree.files)},
            version="",
            build="",
            additions=_additions(
                self.target, {o.id for o in self.outcomes if o.status is not Status.SKIPPED}
            ),
            transforms=self.outcomes,
            seals=seals.sealed(self.outcomes, self.changes) or None,
        )
        return replace(
            base,
            version=str(self.version),
            build=digest(self.files),
            companion_of=self.companion_of,
            added=sorted({*base.added, *self.added}),
            dropped=sorted({*base.dropped, *self.tree.dropped, *self.removed}),
            requirements=base.requirements + self.requirement_changes,
        )


@dataclass
class Plan:
    target: Target
    main: Part
    companion: Part | None = None
    mismatches: list[Mismatch] = field(default_factory=list)
    pairing: Pairing | None = None

    @property
    def parts(self) -> list[Part]:
        return [self.main, self.companion] if self.companion else [self.main]

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcome for part in self.parts for outcome in part.outcomes]

    @property
    def is_sound(self) -> bool:
        drifted = any(outcome.status is Status.DRIFTED for outcome in self.outcomes)
        return not drifted and not any(mismatch.is_fatal for mismatch in self.mismatches)


def make_plan(
    target: Target,
    tree: Tree,
    plugin: Tree | None,
    selected: Collection[str],
    label: str,
    releases: Releases | None = None,
) -> Plan:
    known = Main(release=(releases or Releases(target.distribution)).sources, selected=selected)
    main, check_main = _part(target, target.distribution, tree, selected, label, known)
    _settle(main, check_main())
    if not (plugin and target.companion):
        _add_runtime(main)
        return Plan(target, main)

    statuses = {outcome.id: outcome.status for outcome in main.outcomes}
    workspace, made_for = target.workspace(tree.sources), plugin.version.base_version
    known = Main(statuses, workspace, dict(main.changes), known.release, made_for, selected)
    with _about_the_plugin():
        companion, check = _part(target, target.companion, plugin, selected, label, known)
    _add_runtime(main, companion)
    outcomes, runtime = _all_outcomes(main, companion), target.runtime_package
    forged = companion.sources, main.sources
    pairing = Pairing(target.companion, plugin, tree, *forged, runtime, outcomes, known.release)
    # The folder is made here, since a forked helper may be killed before it can remove one.
    with _about_the_plugin(), TemporaryDirectory(prefix="forge-") as scratch, writing_to(scratch):
        fit = partial(pairing.misfits, Path(scratch))
        checks: list[Callable[[], list[Any]]] = [fit, check, pairing.changes]
        misfits, faults, changes = spread(workspace, lambda run: run(), checks)
    _settle(companion, faults)
    _tie(companion, main)
    return Plan(target, main, companion, misfits + changes, pairing)


def _all_outcomes(*parts: Part) -> list[Outcome]:
    return [outcome for part in parts for outcome in part.outcomes + part.recorded]


def _add_runtime(main: Part, *others: Part) -> None:
    modules = {module for outcome in _all_outcomes(main, *others) for module in outcome.runtime}
    runtime, present = main.target.runtime_files(modules), main.tree.sources
    main.changes |= {path: data for path, data in runtime.items() if present.get(path) != data}


@contextmanager
def _about_the_plugin() -> Iterator[None]:
    try:
        yield
    except ForgeError as error:
        raise in_plugin(error) from error


def in_plugin(error: ForgeError) -> ForgeError:
    return ForgeError(f"{error} To go on without the plugin, pass --no-plugin.")


def _part(
    target: Target,
    distribution: Distribution,
    tree: Tree,
    selected: Collection[str],
    label: str,
    main: Main,
) -> tuple[Part, Callable[[], Faults]]:
    """The rewritten tree, and the gate that it has yet to pass."""
    chosen = [transform for transform in distribution.transforms if transform.id in selected]
    earlier = _earlier_manifest(target, tree, {transform.id for transform in chosen})
    workspace = target.workspace(tree.sources)
    outcomes, changes = rewrite(workspace, chosen, main)
    requirements = metadata.requirements(tree.dist_info["METADATA"].read())
    part = Part(
        target,
        distribution,
        tree,
        metadata.labelled(tree.version, label),
        [outcomes.get(t.id, Outcome(t.id, Status.SKIPPED)) for t in distribution.transforms],
        changes,
        distribution.requirement_rules(requirements, workspace),
        earlier,
    )
    return part, partial(gate.check, workspace, changes, chosen, outcomes, main)


def _settle(part: Part, faults: Faults) -> None:
    earlier = part.earlier.transforms if part.earlier else []
    applied = [outcome.id for outcome in earlier if outcome.status is Status.APPLIED]
    if part.earlier and part.earlier.seals:
        faults = [*faults, *seals.broken(part.earlier.seals, part.tree.sources)]
    for transform, outcome in zip(part.distribution.transforms, part.outcomes, strict=True):
        if outcome.status is not Status.SKIPPED:
            settle(outcome, transform, applied, faults)


def _earlier_manifest(target: Target, tree: Tree, selected: set[str]) -> Manifest | None:
    if manifest.NAME not in tree.dist_info:
        if patched := [path for path, source in tree.sources.items() if authors(source)]:
            raise ForgeError(
                f"{tree.origin} has forge's changes, as in {patched[0]}, but no {manifest.NAME}. "
                "Undo the patch, or pass a stock source."
            )
        return None
    earlier = Manifest.parse(tree.dist_info[manifest.NAME].read(), tree.origin)
    ran = {outcome.id for outcome in earlier.transforms if outcome.status is not Status.SKIPPED}
    if (earlier.forge, earlier.target) != (__version__, target.name):
        how = f"by forge {earlier.forge} for {earlier.target}"
    elif ran != selected:
        how = f"with another choice of {', '.join(sorted(ran ^ selected))}"
    elif earlier.additions != _additions(target, selected):
        how = "with other code behind --with"
    else:
        return earlier
    raise _needs_stock(target, tree, earlier, how)


def _additions(target: Target, ran: Collection[str]) -> dict[str, str] | None:
    return {id: digest for id, digest in target.additions.items() if id in ran} or None


def _needs_stock(target: Target, tree: Tree, earlier: Manifest, how: str) -> ForgeError:
    stock = earlier.source["version"]
    is_main = tree.name == target.distribution.name
    release = stock.partition("+")[0] if ".dev" not in stock else "<its wheel or checkout>"
    flag = f"--source {release}" if is_main else "--plugin <its wheel or checkout>"
    return ForgeError(
        f"{tree.origin} was already forged {how}. Pass the stock {tree.name} {stock}: {flag}."
    )


def _tie(companion: Part, main: Part) -> None:
    """Make the companion require exactly the forged main distribution."""
    companion.companion_of = main.manifest.build
    earlier = companion.earlier
    if earlier and earlier.companion_of != companion.companion_of:
        how = f"beside another build of {main.tree.name}"
        raise in_plugin(_needs_stock(main.target, companion.tree, earlier, how))
    pin = f"{main.tree.name}=={main.version}"
    existing = metadata.requirements(companion.tree.dist_info["METADATA"].read())
    name = canonicalize_name(main.tree.name)
    old = next((str(r) for r in existing if canonicalize_name(r.name) == name), None)
    if old != pin:
        reason = "its rewrites call code that only the forged wheel has"
        companion.requirement_changes.append(RequirementChange(old, pin, reason))

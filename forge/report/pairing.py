"""How the plugin fits: its breaks by feature, what is refused, and whether the pair was run."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from packaging.version import Version

from ..pairing.hints import hints
from ..pairing.mismatch import Mismatch
from ..plan import Part, Plan
from ..rewrite.outcome import Status
from .porting import difference
from .text import count, plain, styled, wrapped


def refused(plan: Plan) -> dict[str, str]:
    """Each feature with its reason. A forged input has them in its manifest."""
    outcomes = (outcome for part in plan.parts for outcome in part.recorded + part.outcomes)
    return {feature: why for outcome in outcomes for feature, why in outcome.refused.items()}


def is_unproven(plan: Plan) -> bool:
    """Whether the pair passes, and has never been run."""
    return bool(plan.companion) and plan.is_sound and not _was_run(plan)


def hints_for(plan: Plan, mismatches: Sequence[Mismatch]) -> dict[str, str]:
    own = plan.target.runtime_package.replace(".", "/") + "/"
    forged = {**plan.main.tree.sources, **plan.main.changes} if mismatches else {}
    return hints(
        {path: data for path, data in forged.items() if not path.startswith(own)}, mismatches
    )


def notes(plan: Plan, verbose: bool) -> list[str]:
    """What is refused, and whether the pair is unproven. Unless verbose, four lines at most."""
    features, lines = refused(plan), []
    harmless = [mismatch for mismatch in plan.mismatches if mismatch.is_refused]
    if verbose:
        found = hints_for(plan, harmless)
        for feature, reason in features.items():
            lines += [styled(f"Refused at start: {feature}", bold=True), *wrapped(reason)]
            lines += _listed([m for m in harmless if m.feature == feature], found)
    elif features:
        breaks = f", with {count(len(harmless), 'break')}" if harmless else ""
        lines += wrapped(f"Refused at start{breaks}: {', '.join(features)}.", indent="", most=3)
    if plan.companion and is_unproven(plan):
        pair = f"{_name(plan.companion)} with {_name(plan.main)}"
        lines.append(styled(f"Unproven: {pair} passes the check, but was never run.", "yellow"))
    return lines


def breaks(plan: Plan) -> list[str]:
    """By feature, with the core last, beside the way on."""
    shown = [mismatch for mismatch in plan.mismatches if mismatch.is_fatal]
    if not (plan.companion and shown):
        return []
    found, lines = hints_for(plan, shown), []
    pair = f"{_name(plan.companion)} with {_name(plan.main)}"
    in_order = sorted(shown, key=lambda it: (not it.feature, it.feature))
    for feature, group in groupby(in_order, lambda it: it.feature):
        here = list(group)
        title = f"{pair}: {count(len(here), 'break')} in {feature or 'the core'}"
        lines += [styled(title, "red", bold=True), *_listed(here, found)]
    guide = plan.target.companion and plan.target.companion.porting_guide
    way_on = (
        "`forge port`, with the same options, lists the work with both sources. Add ports and "
        f"verdicts of your own with --with{f'; {guide} says how' if guide else ''}."
    )
    return [*lines, *wrapped(way_on, indent=""), plain(_advice(plan, plan.companion))]


def _listed(mismatches: Iterable[Mismatch], found: dict[str, str]) -> list[str]:
    lines = []
    in_order = sorted(mismatches, key=lambda m: (m.missing, m.problem, m.file, m.line))
    for name, same_name in groupby(in_order, lambda m: m.missing):
        shown: dict[tuple[str, str], None] = {}
        for problem, group in groupby(same_name, lambda m: m.problem):
            same = list(group)
            shown |= {(m.before, m.after): None for m in same if m.is_change}
            places = [
                f"{file}:{', '.join(dict.fromkeys(str(m.line) for m in in_file))}"
                for file, in_file in groupby(same, lambda m: m.file)
            ]
            lines.append(plain(f"  {name} ({'; '.join(places)})"))
            lines += wrapped(problem, indent="    ")
        lines += [line for before, after in shown for line in difference(before, after)]
        lines += wrapped(f"hint: {found[name]}", indent="    ") if name in found else []
    return lines


def _advice(plan: Plan, companion: Part) -> str:
    """A released plugin bears the number of the release that it fits as it is; no other does."""
    main, plugin = plan.main.tree, companion.tree

    def has_failed(release: str) -> bool:
        is_final = not main.version.is_prerelease
        return is_final and Version(main.version.base_version) == Version(release)

    fits, proven = plugin.version.base_version, _proven(plan)
    if not plugin.version.is_prerelease and not has_failed(fits):
        own = f"pass --source {fits}, or --no-plugin."
        if any(outcome.status in (Status.SKIPPED, Status.DRIFTED) for outcome in plan.outcomes):
            if _was_run(plan):
                return f"This pair may need a transform that was skipped or has drifted. Or {own}"
        elif proven and not _was_run(plan) and (newest := max(proven)) > Version(fits):
            return (
                f"The newest {main.name} that this plugin has been run with is {newest}: "
                f"pass --source {newest}, or --no-plugin."
            )
        return f"By its number, this plugin fits {main.name} {fits}: {own}"
    known = plan.target.default_release
    example = "" if has_failed(known) else f", such as {known}"
    return (
        f"The plugin's number does not tell which {main.name} it fits. Pass --no-plugin, or take "
        f"both from unchanged releases of the same number{example}."
    )


def _proven(plan: Plan) -> list[Version]:
    if not (plan.companion and plan.target.companion):
        return []
    return [*map(Version, plan.target.companion.proven.get(plan.companion.tree.version.public, ()))]


def _was_run(plan: Plan) -> bool:
    return Version(plan.main.tree.version.public) in _proven(plan)


def _name(part: Part) -> str:
    return f"{part.tree.name} {part.tree.version}"

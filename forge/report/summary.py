"""What a plan holds and what stops it, for a person to read."""

from collections.abc import Sequence
from itertools import groupby
from textwrap import TextWrapper

from ..plan import Part, Plan
from ..rewrite.outcome import Outcome
from ..selection import with_dependants
from .text import count, plain, styled, table

_WRAPPER = TextWrapper(100, "  ", "    ", break_long_words=False, break_on_hyphens=False)


def statuses(plan: Plan) -> list[str]:
    lines = []
    for part in plan.parts:
        lines.append(styled(f"{part.tree.name} {part.tree.version} -> {part.version}", bold=True))
        lines += table([(o.id, o.status.value, _detail(o)) for o in part.outcomes])
    return lines


def matrix(releases: Sequence[tuple[str, Sequence[Outcome]]]) -> list[str]:
    """A Markdown table with a row for each transform and a column for each release."""
    header = ["transform", *(version for version, _ in releases)]
    rows = [
        [outcomes[0].id, *(outcome.status.value for outcome in outcomes)]
        for outcomes in zip(*(outcomes for _, outcomes in releases), strict=True)
    ]
    ruled = [header, ["---"] * len(header), *rows]
    return [f"{line} |" for line in table(ruled, indent="| ", gap=" | ")]


def packaging(part: Part) -> list[str]:
    lines = []
    if dropped := part.tree.dropped:
        size = f"{sum(dropped.values()) / 1e6:.0f} MB"
        lines.append(styled(f"Dropped {count(len(dropped), 'file')} ({size})", bold=True))
        lines += _wrapped(", ".join(sorted(dropped)))
    if part.requirement_changes:
        lines.append(styled(f"Requirements of {part.tree.name}", bold=True))
    by_reason = sorted(part.requirement_changes, key=lambda change: change.reason)
    for reason, group in groupby(by_reason, lambda change: change.reason):
        changes = list(group)
        removed = [c.old.partition(";")[0] for c in changes if c.old and not c.new]
        lines += _wrapped(f"removed ({reason}): {', '.join(removed)}") if removed else []
        for change in (change for change in changes if change.new):
            verb = f"{change.old} ->" if change.old else "added"
            lines += _wrapped(f"{verb} {change.new} ({reason})")
    return lines


def problems(plan: Plan) -> list[str]:
    """All drift and every pairing mismatch, each with the way on."""
    lines = []
    for part in plan.parts:
        for outcome in (outcome for outcome in part.outcomes if outcome.drift):
            title = f"{outcome.id} drifted in {part.tree.name} {part.tree.version}"
            lines.append(styled(title, "red", bold=True))
            for drift in outcome.drift:
                lines.append(
                    plain(f"  {drift.file}:{drift.line}" if drift.line else f"  {drift.file}")
                )
                lines += table([("expected:", drift.expected), ("found:", drift.found)], "    ")
            or_without = ", or --no-plugin" if part is plan.companion else ""
            lines.append(f"  To go on without it, pass {skip_flags(plan, outcome)}{or_without}.")
    return lines + _mismatches(plan)


def skip_flags(plan: Plan, outcome: Outcome) -> str:
    transforms = [transform for part in plan.parts for transform in part.distribution.transforms]
    return " ".join(f"--skip {id}" for id in with_dependants(outcome.id, transforms))


def _mismatches(plan: Plan) -> list[str]:
    if not plan.companion:
        return []
    main, plugin = plan.main.tree, plan.companion.tree
    lacks = f"{main.name} {main.version} lacks what {plugin.name} {plugin.version} imports"
    lines = []
    for is_fatal in (False, True):
        found = [mismatch for mismatch in plan.mismatches if mismatch.is_fatal is is_fatal]
        if found:
            title = lacks if is_fatal else f"warning: {lacks} in modules that load only on demand"
            lines.append(styled(title, "red" if is_fatal else "yellow", bold=is_fatal))
            lines += [plain(f"  {m.missing} ({m.file}:{m.line})") for m in found]
    if any(mismatch.is_fatal for mismatch in plan.mismatches):
        fits = plugin.version.base_version
        lines.append(
            f"  This plugin fits {main.name} {fits}: pass --source {fits}, or --no-plugin."
        )
    return lines


def _detail(outcome: Outcome) -> str:
    if outcome.drift:
        return count(len(outcome.drift), "problem")
    detail = [outcome.evidence] if outcome.evidence else []
    if outcome.sites:
        files = count(len({site.file for site in outcome.sites}), "file")
        detail.append(f"{count(len(outcome.sites), 'site')} in {files}")
    if outcome.left:
        detail.append(f"{len(outcome.left)} left as found")
    return "; ".join(detail)


def _wrapped(text: str) -> list[str]:
    return _WRAPPER.wrap(plain(text))

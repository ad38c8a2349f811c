"""What a plan holds and what stops it, for a person to read."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import groupby
from textwrap import shorten, wrap

from ..plan import Part, Plan
from ..rewrite.outcome import Outcome, Status
from ..selection import with_dependants
from . import pairing
from .text import WIDTH, count, plain, styled, table, wrapped

# What a screen of 24 lines has room for, beside the paths of the wheels and the install commands.
_MOST_LINES = 18
# From the fullest form to the shortest: the lines of ids for a status, and the features named.
_FORMS = ((3, 5), (2, 3), (1, 2), (1, 1))


def overview(plan: Plan, verbose: bool) -> list[str]:
    """The whole summary of a build. Unless verbose, it fits a screen with any target."""
    notes = pairing.notes(plan, verbose)
    if (companion := plan.target.companion) and not plan.companion:
        missing = f"Not included: {companion.brings} need the forged {companion.name} (--plugin)."
        notes += wrapped(missing, indent="")
    if verbose:
        lines = statuses(plan) + _left_sites(plan)
        return lines + [line for part in plan.parts for line in packaging(part)] + notes

    def form(rows: Callable[[Part], list[str]], features: int) -> list[str]:
        lines = [line for part in plan.parts for line in [_title(part), *rows(part)]]
        return [*lines, *_features(plan, features), _packaging_totals(plan), *notes]

    forms = [form(_short_rows, _FORMS[0][1])]
    forms += [form(partial(_by_status, most=ids), features) for ids, features in _FORMS]
    return next((lines for lines in forms if len(lines) <= _MOST_LINES), forms[-1])


def statuses(plan: Plan) -> list[str]:
    lines = []
    for part in plan.parts:
        lines.append(_title(part))
        lines += table([(o.id, o.status.value, _detail(o)) for o in part.outcomes])
    return lines + _features(plan)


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
        lines.append(styled(_dropped(dropped.values()), bold=True))
        lines += wrapped(", ".join(sorted(dropped)))
    if part.requirement_changes:
        lines.append(styled(f"Requirements of {part.tree.name}", bold=True))
    by_reason = sorted(part.requirement_changes, key=lambda change: change.reason)
    for reason, group in groupby(by_reason, lambda change: change.reason):
        changes = list(group)
        removed = [c.old.partition(";")[0] for c in changes if c.old and not c.new]
        lines += wrapped(f"removed ({reason}): {', '.join(removed)}") if removed else []
        for change in (change for change in changes if change.new):
            verb = f"{change.old} ->" if change.old else "added"
            lines += wrapped(f"{verb} {change.new} ({reason})")
    return lines


def problems(plan: Plan) -> list[str]:
    """All drift and every pairing mismatch, each with the way on."""
    return drift(plan) + pairing.breaks(plan)


def drift(plan: Plan) -> list[str]:
    lines = []
    for part in plan.parts:
        for outcome in (outcome for outcome in part.outcomes if outcome.drift):
            title = f"{outcome.id} drifted in {part.tree.name} {part.tree.version}"
            lines.append(styled(title, "red", bold=True))
            for it in outcome.drift:
                lines.append(plain(f"  {it.file}:{it.line}" if it.line else f"  {it.file}"))
                lines += table([("expected:", it.expected), ("found:", it.found)], "    ")
            or_without = ", or --no-plugin" if part is plan.companion else ""
            lines.append(f"  To go on without it, pass {skip_flags(plan, outcome)}{or_without}.")
    return lines


def skip_flags(plan: Plan, outcome: Outcome) -> str:
    transforms = [transform for part in plan.parts for transform in part.distribution.transforms]
    return " ".join(f"--skip {id}" for id in with_dependants(outcome.id, transforms))


def _title(part: Part) -> str:
    return styled(f"{part.tree.name} {part.tree.version} -> {part.version}", bold=True)


def _short_rows(part: Part) -> list[str]:
    columns = max(
        (len(f"  {outcome.id}  already-applied  ") for outcome in part.outcomes), default=0
    )
    room = max(WIDTH - columns, 20)
    return table(
        [
            (o.id, o.status.value, shorten(_detail(o), room, placeholder=" ..."))
            for o in part.outcomes
        ]
    )


def _by_status(part: Part, most: int) -> list[str]:
    room = WIDTH - len("  already-applied  000  ")
    rows = []
    for status in Status:
        ids = [outcome.id for outcome in part.outcomes if outcome.status is status]
        lines = wrap(
            ", ".join(ids),
            room,
            break_on_hyphens=False,
            max_lines=most,
            placeholder=" ...",
        )
        rows += [(status.value, str(len(ids)), line) for line in lines[:1]]
        rows += [("", "", line) for line in lines[1:]]
    return table(rows)


def _features(plan: Plan, most: int | None = None) -> list[str]:
    """What a user may miss because of the sites that were left."""
    touched = Counter(site.feature for outcome in plan.outcomes for site in outcome.left)
    lines = []
    for feature, sites in touched.most_common(most):
        lines += wrapped(f"Left as found: {count(sites, 'site')}. Feature: {feature}", indent="")
    if most and len(touched) > most:
        lines.append(f"Left as found: sites of {count(len(touched) - most, 'more feature')}.")
    return lines


def _left_sites(plan: Plan) -> list[str]:
    lines = []
    for outcome in (outcome for outcome in plan.outcomes if outcome.left):
        lines.append(styled(f"Left by {outcome.id}", bold=True))
        for site in outcome.left:
            lines += wrapped(f"{site.file}:{site.line} ({site.feature}): {site.reason}")
    return lines


def _packaging_totals(plan: Plan) -> str:
    dropped = [size for part in plan.parts for size in part.tree.dropped.values()]
    changed = count(sum(len(part.requirement_changes) for part in plan.parts), "requirement")
    return f"{_dropped(dropped)} and changed {changed}; --verbose lists everything."


def _dropped(sizes: Collection[int]) -> str:
    return f"Dropped {count(len(sizes), 'file')} ({sum(sizes) / 1e6:.0f} MB)"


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

"""What a plan holds and what stops it, for a person to read."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import groupby, product
from textwrap import shorten, wrap

from packaging.version import Version

from ..plan import Part, Plan
from ..rewrite.outcome import Outcome, Status
from ..selection import with_dependants
from .text import count, plain, styled, table

_WIDTH = 100
# What a screen of 24 lines has room for, beside the rest of a build's output.
_MOST_ROWS, _MOST_FEATURES, _MOST_LINES_OF_IDS = 15, 5, 3


def overview(plan: Plan, verbose: bool) -> list[str]:
    """The whole summary of a build. Unless verbose, it fits a screen with any target."""
    if verbose:
        lines = statuses(plan) + _left_sites(plan)
        lines += [line for part in plan.parts for line in packaging(part)]
    else:
        features = _features(plan, _MOST_FEATURES)
        rows = _short_rows if len(plan.outcomes) + len(features) <= _MOST_ROWS else _by_status
        lines = [line for part in plan.parts for line in [_title(part), *rows(part)]]
        lines += [*features, _packaging_totals(plan)]
    if (companion := plan.target.companion) and not plan.companion:
        missing = f"Not included: {companion.brings} need the forged {companion.name} (--plugin)."
        lines += _wrapped(missing, indent="")
    return lines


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
    ours, theirs = f"{main.name} {main.version}", f"{plugin.name} {plugin.version}"
    titles = {
        False: f"{ours} lacks what {theirs} imports",
        True: f"{ours} differs from what {theirs} expects",
    }
    lines = []
    for is_fatal, has_problem in product((False, True), (True, False)):
        kind = [
            m for m in plan.mismatches if (m.is_fatal, bool(m.problem)) == (is_fatal, has_problem)
        ]
        if kind:
            title = titles[has_problem]
            title = title if is_fatal else f"warning: {title} in modules that load only on demand"
            lines.append(styled(title, "red" if is_fatal else "yellow", bold=is_fatal))
        for found in kind:
            lines.append(plain(f"  {found.missing} ({found.file}:{found.line})"))
            lines += _wrapped(found.problem, indent="    ")
    if any(mismatch.is_fatal for mismatch in plan.mismatches):
        lines.append(plain(f"  {_pairing_advice(plan, plan.companion)}"))
    return lines


def _pairing_advice(plan: Plan, companion: Part) -> str:
    """A released plugin bears the number of the release that it fits; no other does."""
    main, plugin = plan.main.tree, companion.tree

    def has_failed(release: str) -> bool:
        return not main.version.is_prerelease and Version(main.version.base_version) == Version(
            release
        )

    fits = plugin.version.base_version
    if not plugin.version.is_prerelease and not has_failed(fits):
        return (
            f"By its number, this plugin fits {main.name} {fits}: pass --source {fits}, "
            "or --no-plugin."
        )
    known = plan.target.default_release
    example = "" if has_failed(known) else f", such as {known}"
    return (
        f"The plugin's number does not tell which {main.name} it fits. Pass --no-plugin, or take "
        f"both from unchanged releases of the same number{example}."
    )


def _title(part: Part) -> str:
    return styled(f"{part.tree.name} {part.tree.version} -> {part.version}", bold=True)


def _short_rows(part: Part) -> list[str]:
    columns = max(
        (len(f"  {outcome.id}  already-applied  ") for outcome in part.outcomes), default=0
    )
    room = max(_WIDTH - columns, 20)
    return table(
        [
            (o.id, o.status.value, shorten(_detail(o), room, placeholder=" ..."))
            for o in part.outcomes
        ]
    )


def _by_status(part: Part) -> list[str]:
    room = _WIDTH - len("  already-applied  000  ")
    rows = []
    for status in Status:
        ids = [outcome.id for outcome in part.outcomes if outcome.status is status]
        lines = wrap(
            ", ".join(ids),
            room,
            break_on_hyphens=False,
            max_lines=_MOST_LINES_OF_IDS,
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
        lines += _wrapped(f"Left as found: {count(sites, 'site')}. Feature: {feature}", indent="")
    if most and len(touched) > most:
        lines.append(f"Left as found: sites of {count(len(touched) - most, 'more feature')}.")
    return lines


def _left_sites(plan: Plan) -> list[str]:
    lines = []
    for outcome in (outcome for outcome in plan.outcomes if outcome.left):
        lines.append(styled(f"Left by {outcome.id}", bold=True))
        for site in outcome.left:
            lines += _wrapped(f"{site.file}:{site.line} ({site.feature}): {site.reason}")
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


def _wrapped(text: str, indent: str = "  ") -> list[str]:
    return wrap(
        plain(text),
        _WIDTH,
        initial_indent=indent,
        subsequent_indent=f"{indent}  ",
        break_long_words=False,
        break_on_hyphens=False,
    )

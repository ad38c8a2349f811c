"""Run transforms over a workspace, splice their edits, and check the result."""

from collections.abc import Collection, Sequence

from .context import Context, Main
from .module import UNPARSABLE, compile_quietly
from .outcome import Drift, Outcome, Status
from .splice import spliced
from .transform import Transform
from .workspace import Workspace


def rewrite(
    workspace: Workspace,
    transforms: Sequence[Transform],
    main: Main,
    applied_before: Collection[str] = (),
) -> tuple[dict[str, Outcome], dict[str, bytes]]:
    """Each transform's outcome, and the new bytes of each changed file."""
    outcomes = {transform.id: run(transform, workspace, main) for transform in transforms}
    changes = _apply(workspace, [o for o in outcomes.values() if not o.drift])
    result = workspace.updated(changes)
    for transform in transforms:
        outcome = outcomes[transform.id]
        if outcome.edits and not outcome.drift:
            outcome.drift = _remaining(run(transform, result, main))
        _settle(outcome, transform, transform.id in applied_before)
    return outcomes, changes


def run(transform: Transform, workspace: Workspace, main: Main) -> Outcome:
    context = Context(transform, workspace, main)
    context.each(transform.rewrite)
    outcome = context.outcome
    outcome.sites, outcome.left = sorted(set(outcome.sites)), sorted(set(outcome.left))
    return outcome


def _apply(workspace: Workspace, outcomes: Sequence[Outcome]) -> dict[str, bytes]:
    changes = {}
    for path in sorted({path for outcome in outcomes for path in outcome.edits}):
        authors = [outcome for outcome in outcomes if path in outcome.edits]
        edits = [edit for outcome in authors for edit in outcome.edits[path]]
        try:
            data = spliced(workspace.parse(path), edits, [outcome.id for outcome in authors])
            _check_compiles(path, data)
            changes[path] = data
        except Drift as drift:
            for outcome in authors:
                outcome.drift.append(drift)
    return changes


def _check_compiles(path: str, data: bytes) -> None:
    try:
        compile_quietly(data, path)
    except UNPARSABLE as error:
        line = getattr(error, "lineno", None)
        raise Drift(path, line, "code that compiles once rewritten", str(error)) from error


def _remaining(second_run: Outcome) -> list[Drift]:
    again = [Drift(s.file, s.line, "no site left once rewritten", "one") for s in second_run.sites]
    return second_run.drift + again


def _settle(outcome: Outcome, transform: Transform, applied_before: bool) -> None:
    if not (outcome.drift or outcome.edits):
        if applied_before:
            outcome.status, outcome.evidence = Status.ALREADY_APPLIED, ""
        elif outcome.evidence:
            outcome.status = Status.NOT_NEEDED
        else:
            expected = f"a site with {' or '.join(transform.triggers)}"
            outcome.drift.append(Drift(transform.files[0], None, expected, "none"))
    if outcome.drift:
        outcome.status = Status.DRIFTED
    if outcome.edits:
        outcome.evidence = ""

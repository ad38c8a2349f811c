"""Run transforms over a workspace, splice their edits, and check the result."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ..parallel import shared_map
from ..parsing import UNPARSABLE, compile_quietly
from .context import Context, Main
from .outcome import Drift, Outcome, Status
from .splice import spliced
from .transform import Transform
from .workspace import Workspace

_FILES_WORTH_A_PROCESS = 500


def rewrite(
    workspace: Workspace,
    transforms: Sequence[Transform],
    main: Main,
    applied_before: Collection[str] = (),
) -> tuple[dict[str, Outcome], dict[str, bytes]]:
    """Each transform's outcome, and the new bytes of each changed file.

    Every transform sees the files as they were read, so none depends on the order.
    """
    each = shared_map if len(workspace.sources) > _FILES_WORTH_A_PROCESS else map
    outcomes = list(each(lambda transform: _checked_run(transform, workspace, main), transforms))
    sound = [outcome for outcome in outcomes if not outcome.drift]
    changes = {}
    for path in sorted({path for outcome in sound for path in outcome.edits}):
        authors = [outcome for outcome in sound if path in outcome.edits]
        try:
            changes[path] = edited(workspace, path, authors)
            if len(authors) > 1:
                _check_compiles(path, changes[path])
        except Drift as drift:
            for outcome in authors:
                outcome.drift.append(drift)
    for transform, outcome in zip(transforms, outcomes, strict=True):
        _settle(outcome, transform, transform.id in applied_before)
    return {outcome.id: outcome for outcome in outcomes}, changes


def run(transform: Transform, workspace: Workspace, main: Main) -> Outcome:
    context = Context(transform, workspace, main)
    context.each(transform.rewrite)
    outcome = context.outcome
    left = {replace(site, feature=site.feature or transform.summary) for site in outcome.left}
    outcome.sites, outcome.left = sorted(set(outcome.sites)), sorted(left)
    return outcome


def edited(workspace: Workspace, path: str, authors: Sequence[Outcome]) -> bytes:
    edits = [edit for outcome in authors for edit in outcome.edits[path]]
    return spliced(workspace.parse(path), edits, [outcome.id for outcome in authors])


def _checked_run(transform: Transform, stock: Workspace, main: Main) -> Outcome:
    """The result must compile, and a second run over it must find nothing to do."""
    workspace = stock.copy()  # its syntax trees are freed with it
    outcome = run(transform, workspace, main)
    if outcome.drift or not outcome.edits:
        return outcome
    try:
        for path in outcome.edits:
            workspace.update(path, edited(workspace, path, [outcome]))
            _check_compiles(path, workspace.sources[path])
    except Drift as drift:
        outcome.drift.append(drift)
        return outcome
    again = run(transform, workspace, main)
    outcome.drift = again.drift + [
        Drift(site.file, site.line, "no site left once rewritten", "one") for site in again.sites
    ]
    return outcome


def _check_compiles(path: str, data: bytes) -> None:
    try:
        compile_quietly(data, path)
    except UNPARSABLE as error:
        line = getattr(error, "lineno", None)
        raise Drift(path, line, "code that compiles once rewritten", str(error)) from error


def _settle(outcome: Outcome, transform: Transform, applied_before: bool) -> None:
    if not (outcome.drift or outcome.edits):
        if applied_before:
            outcome.status = Status.ALREADY_APPLIED
        elif outcome.evidence:
            outcome.status = Status.NOT_NEEDED
        else:
            expected = f"a site with {' or '.join(transform.triggers)}"
            outcome.drift.append(Drift(transform.files[0], None, expected, "none"))
    if outcome.drift:
        outcome.status = Status.DRIFTED
    if outcome.status is not Status.NOT_NEEDED:
        outcome.evidence = ""

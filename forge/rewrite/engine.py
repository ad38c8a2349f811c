"""Run transforms over a workspace, and put their edits together."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from ..parallel import shared_map
from . import meetings
from .codemods import is_transformer
from .context import Context, Main
from .draft import merged, spliced
from .editor import Editor
from .layout import Layout
from .lines import StockLines
from .notice import with_notice
from .outcome import Drift, Faults, Outcome, Status
from .pruning import pruned
from .transform import Transform
from .workspace import Workspace

Item = TypeVar("Item")
Result = TypeVar("Result")
_BYTES_WORTH_A_PROCESS = 1_000_000


def rewrite(
    stock: Workspace, transforms: Sequence[Transform], main: Main
) -> tuple[dict[str, Outcome], dict[str, bytes]]:
    """Each transform's outcome, and the new bytes of each changed file.

    All run on the files as they were read, and edits that lie apart are simply put together.
    A transform whose edits meet another's runs again, over the other's result.
    """
    by_id = {transform.id: transform for transform in transforms}
    runs = spread(stock, partial(run, workspace=stock, main=main), transforms)
    outcomes = {outcome.id: outcome for outcome in runs}
    pending = [outcome for outcome in runs if outcome.drafts and not outcome.drift]
    changes: dict[str, bytes] = {}
    while pending:
        ready = meetings.ready(pending)
        changes |= _together([outcome for outcome in ready if not outcome.drift])
        current = stock.with_changes(changes)
        waiting, pending = [outcome for outcome in pending if outcome not in ready], []
        for first in waiting:
            again = outcomes[first.id] = run(by_id[first.id], current, main, first=first)
            _to_stock_lines(again, stock, changes)
            meetings.check_repeat(first, again, ready)
            pending += [] if again.drift else [again]

    for outcome in outcomes.values():
        outcome.sites, outcome.left = sorted(set(outcome.sites)), sorted(set(outcome.left))
    sound = [outcome for outcome in outcomes.values() if not outcome.drift]
    for path, data in changes.items():
        if asking := [it for it in sound if path in it.changed and it.drafts[path].prunes]:
            erased = {word for outcome in asking for word in outcome.drafts[path].erased}
            if (draft := pruned(path, data, erased, stock.runtime)).edits:
                changes[path], asking[-1].tidied[path] = draft.after, draft
    return outcomes, {
        path: with_notice(path, data, (outcome.id for outcome in sound if path in outcome.changed))
        for path, data in sorted(changes.items())
    }


def spread(
    workspace: Workspace, function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """`map`, on two cores where the tree is large enough for that to pay."""
    size = sum(map(len, workspace.sources.values()))
    each = shared_map if size > _BYTES_WORTH_A_PROCESS else map
    return list(each(function, items))


def run(
    transform: Transform,
    workspace: Workspace,
    main: Main,
    only: Collection[str] = (),
    first: Outcome | None = None,
) -> Outcome:
    """`only` narrows the search for triggers to these files.

    Code that a `first` run has recognised stays so, though another has moved what it imports.
    """
    in_view = only or workspace.sources
    context = Context(transform.id, transform.files, transform.triggers, workspace, main, in_view)
    context.outcome.recognised = first.recognised if first else {}
    context.each(partial(apply, transform))
    context.each(*(partial(_finish, file) for file in context.opened.values()))
    outcome = context.outcome
    outcome.drafts = {
        p: d for p, d in outcome.drafts.items() if d.edits or d.is_new or d.pins or d.anchors
    }
    outcome.left = [replace(s, feature=s.feature or transform.summary) for s in outcome.left]
    return outcome


def settle(
    outcome: Outcome, transform: Transform, applied_before: Collection[str], faults: Faults
) -> None:
    for drift in (drift for id, drift in faults if id == outcome.id):
        outcome.drift += [] if drift in outcome.drift else [drift]
    if not (outcome.drift or outcome.changed):
        if transform.id in applied_before:
            outcome.status = Status.ALREADY_APPLIED
        elif outcome.evidence:
            outcome.status = Status.NOT_NEEDED
        else:
            site = (
                f"a site with {' or '.join(transform.triggers)}" if transform.triggers else "a site"
            )
            outcome.drift.append(Drift(transform.files[0], None, site, "none"))
    if outcome.drift:
        outcome.status = Status.DRIFTED
    if outcome.status is not Status.NOT_NEEDED:
        outcome.evidence = ""


def apply(transform: Transform, context: Context) -> None:
    if not is_transformer(transform.rewrite):
        transform.rewrite(context)  # type: ignore[operator,call-arg,arg-type]
        return
    for file in context.files():
        file.replace(file.tree, transform.rewrite)


def _finish(file: Editor, context: Context) -> None:
    file.outcome = context.outcome
    try:
        file.finish()
        draft = file.draft
        if not draft.is_new and all(edit.is_import for edit in draft.edits):
            draft.edits.clear()  # they were asked for, and no site came of it
        else:
            draft.after = file.source.encode(file.spliced(draft.edits))
            context.outcome.runtime |= file.helpers()
    except UnicodeEncodeError as error:
        found = f"{file.source.encoding}, which lacks {error.object[error.start]!r}"
        raise Drift(file.path, None, "an encoding that can hold the new code", found) from None


def _together(outcomes: Sequence[Outcome]) -> dict[str, bytes]:
    changes = {}
    for path in {path for outcome in outcomes for path in outcome.changed}:
        drafts = [outcome.drafts[path] for outcome in outcomes if path in outcome.changed]
        file = Layout(path, drafts[0].before)
        changes[path] = file.source.encode(spliced(file.text, merged(drafts)))
    return changes


def _to_stock_lines(outcome: Outcome, stock: Workspace, changes: Mapping[str, bytes]) -> None:
    """A transform that ran again has counted the lines of another's result."""
    moved = StockLines(stock.sources, changes).of
    outcome.sites, outcome.left = [*map(moved, outcome.sites)], [*map(moved, outcome.left)]
    outcome.drift = [*map(moved, outcome.drift)]
    outcome.revisited = [*map(moved, outcome.revisited)]

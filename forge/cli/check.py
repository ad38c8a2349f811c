import gc
from typing import Any

import click

from ..report.text import show, show_json
from . import options


@click.command("check")
@click.option(
    "--source", "sources", metavar="S", multiple=True, help=f"{options.SOURCE_HELP} Repeatable."
)
@options.choice
@click.option("--verbose", is_flag=True, help="List each refused feature's reason and breaks.")
@options.additions
@options.common
def command(
    target: str | None,
    sources: tuple[str, ...],
    verbose: bool,
    additions: tuple[str, ...],
    as_json: bool,
    **choice: Any,
) -> None:
    """Give each transform's status, and write nothing."""
    from ..additions import load_with
    from ..report import pairing, summary
    from ..report.data import plan_as_dict
    from .planning import Choice, plan_for

    loaded = load_with(target, additions)
    reports, columns, statuses, findings = [], [], [], []
    is_sound = True
    # A plan holds a whole tree, so only its reports are kept.
    for source in sources or [None]:
        plan = plan_for(loaded, source, Choice(**choice))
        is_sound = is_sound and plan.is_sound
        if as_json:
            reports.append(plan_as_dict(plan))
        else:
            columns.append((str(plan.main.tree.version), plan.outcomes))
            statuses += summary.statuses(plan)
            found = pairing.notes(plan, verbose) + summary.problems(plan)
            title = f"{plan.main.tree.name} {plan.main.tree.version}:"
            findings += ["", title, *found] if found and len(sources) > 1 else found
        del plan
        gc.collect()

    if as_json:
        show_json({"ok": is_sound, "sources": reports})
    else:
        show((summary.matrix(columns) if len(columns) > 1 else statuses) + findings)
    if not is_sound:
        raise SystemExit(1)

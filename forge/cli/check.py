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
@options.additions
@options.common
def command(
    target: str | None,
    sources: tuple[str, ...],
    additions: tuple[str, ...],
    as_json: bool,
    **choice: Any,
) -> None:
    """Give each transform's status, and write nothing."""
    from ..additions import load_with
    from ..report import summary
    from ..report.data import plan_as_dict
    from .planning import Choice, plan_for

    loaded = load_with(target, additions)
    reports, columns, statuses, problems = [], [], [], []
    # A plan holds a whole tree, so only its reports are kept.
    for source in sources or [None]:
        plan = plan_for(loaded, source, Choice(**choice))
        reports.append(plan_as_dict(plan))
        columns.append((str(plan.main.tree.version), plan.outcomes))
        statuses += summary.statuses(plan)
        problems += summary.problems(plan)
        del plan
        gc.collect()

    is_sound = all(report["ok"] for report in reports)
    if as_json:
        show_json({"ok": is_sound, "sources": reports})
    else:
        show((summary.matrix(columns) if len(columns) > 1 else statuses) + problems)
    if not is_sound:
        raise SystemExit(1)

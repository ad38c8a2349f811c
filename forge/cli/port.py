from dataclasses import replace
from typing import Any

import click

from ..errors import ForgeError
from ..report.text import note, show, show_json
from . import options


@click.command("port")
@options.source
@options.choice
@click.option(
    "--since",
    metavar="S",
    help="The source to show changes from. Default: the last that the plugin has run with.",
)
@click.option("--baseline", is_flag=True, help="Print the baseline of a plugin's own release.")
@options.additions
@options.common
def command(
    target: str | None,
    source: str | None,
    since: str | None,
    baseline: bool,
    additions: tuple[str, ...],
    as_json: bool,
    **choice: Any,
) -> None:
    """List what must be done before the plugin serves a release, in order."""
    from ..additions import load_with
    from ..pairing import work
    from ..report import porting, summary
    from ..report.data import plan_as_dict
    from ..sources import read_source
    from .planning import Choice, plan_for

    plan = plan_for(load_with(target, additions), source, Choice(**choice))
    if not (pairing := plan.pairing):
        raise ForgeError("There is no plugin to port. Name one with --plugin.")
    distribution, release = plan.target.distribution, str(plan.main.tree.version)
    if baseline:
        if release != pairing.own_release:
            raise ForgeError(f"A baseline is of the plugin's own release, {pairing.own_release}.")
        known = pairing.baseline()
        show_json(vars(known)) if as_json else show(porting.baseline_lines(known))
        return

    since = since or work.last_known(pairing)
    if since != pairing.own_release:
        # Read only if there is work to show.
        pairing = replace(pairing, release=lambda it: read_source(it, distribution, note).sources)
    tasks = work.tasks(pairing, plan.mismatches, since)
    if as_json:
        listed = [porting.task_as_dict(task, release) for task in tasks]
        show_json(plan_as_dict(plan) | {"since": since, "tasks": listed})
    else:
        show(summary.drift(plan) + porting.work_lines(plan, tasks, since))
    if not plan.is_sound:
        raise SystemExit(1)

from typing import Any

import click

from ..report.text import plain, show, show_json, styled, warn
from . import options


@click.command("build")
@options.source
@options.choice
@click.option("--out", default="dist", metavar="DIR", show_default=True, help="The output folder.")
@options.local_version
@options.verbose
@options.additions
@options.common
def command(
    target: str | None,
    source: str | None,
    out: str,
    verbose: bool,
    additions: tuple[str, ...],
    as_json: bool,
    **choice: Any,
) -> None:
    """Write the forged wheel, and the plugin's beside it."""
    from ..additions import load_with
    from ..packaging import output
    from ..packaging.publishing import publish
    from ..report import summary
    from ..report.data import plan_as_dict
    from ..sources import environment_of
    from ..sources.checks import python_misfit
    from .planning import Choice, plan_for, require_sound

    folder = output.checked_folder(out)
    plan = plan_for(load_with(target, additions), source, Choice(**choice))
    output.check_outside(folder, [part.tree.origin for part in plan.parts])
    require_sound(plan, as_json)
    environment = environment_of(source, plan.target.distribution)
    paths, install = publish(plan, folder, environment.version)

    if as_json:
        show_json(plan_as_dict(plan) | {"wheels": paths, "install": install.commands})
    else:
        show(summary.overview(plan, verbose))
        show(["", *(f"{styled('Wrote', 'green', bold=True)} {plain(path)}" for path in paths)])
        show(["Install with:", *(f"  {plain(line)}" for line in install.commands)])
    for warning in install.warnings:
        warn(warning)
    if python := environment.python:
        for part in plan.parts:
            if misfit := python_misfit(part.tree, "the environment's", python):
                warn(f"{misfit} pip will refuse the wheel there.")

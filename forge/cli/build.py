from functools import partial
from pathlib import Path
from typing import Any

import click

from ..errors import ForgeError
from ..report.text import plain, show, show_json, styled, warn
from . import options

verbose_option = click.option(
    "--verbose", is_flag=True, help="List every transform, left site, dropped file and requirement."
)


@click.command("build")
@options.source
@options.choice
@click.option("--out", default="dist", metavar="DIR", show_default=True, help="The output folder.")
@click.option("--local-version", metavar="L", help="The label after the + in the version.")
@verbose_option
@options.common
def command(
    target: str | None, source: str | None, out: str, verbose: bool, as_json: bool, **choice: Any
) -> None:
    """Write the forged wheel, and the plugin's beside it."""
    from .. import metadata
    from ..packaging import output, wheel
    from ..packaging.archive import write_zip
    from ..packaging.install import installation
    from ..report import summary
    from ..report.data import plan_as_dict
    from ..sources import environment_of
    from ..target import load_target
    from .planning import Choice, plan_for, require_sound

    if not out:
        raise ForgeError("--out cannot be empty. Is a shell variable unset?")
    folder = Path(out)
    output.check_writable(folder)
    plan = plan_for(load_target(target), source, Choice(**choice))
    output.check_outside(folder, [part.tree.origin for part in plan.parts])
    require_sound(plan, as_json)

    wheels = {wheel.file_name(p): partial(write_zip, files=wheel.members(p)) for p in plan.parts}
    forged = {part.tree.name for part in plan.parts}
    needs = [r for part in plan.parts for r in metadata.requirements(part.metadata)]
    install = installation(
        plan.target.install,
        environment_of(source, plan.target.distribution).version,
        folder,
        list(wheels),
        [need for need in needs if need.name not in forged and not metadata.extra_of(need)],
    )
    projects = [d.name for d in (plan.target.distribution, plan.target.companion) if d]
    others = output.other_wheels(folder, projects, wheels)
    output.publish(
        folder, {name: output.text(text) for name, text in install.files.items()} | wheels
    )

    paths = [str(folder / name) for name in wheels]
    if as_json:
        show_json(plan_as_dict(plan) | {"wheels": paths, "install": install.commands})
    else:
        show(summary.overview(plan, verbose))
        show(["", *(f"{styled('Wrote', 'green', bold=True)} {plain(path)}" for path in paths)])
        show(["Install with:", *(f"  {plain(line)}" for line in install.commands)])
    for warning in install.warnings:
        warn(warning)
    if others:
        warn(
            f"Not of this build, and not to be installed with it: {', '.join(map(str, others))}. "
            "Name the wheels as the install commands do, not by a glob."
        )

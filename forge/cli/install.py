from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import ForgeError, writing_to
from ..folders import find_interpreter
from ..report.text import note, plain, show, show_json, styled, warn
from . import options

if TYPE_CHECKING:
    from ..installing.places import Places
    from ..plan import Plan


@click.command("install")
@options.python
@options.source
@options.choice
@click.option("--no-deps", is_flag=True, help="Install no requirement; only warn of unmet ones.")
@click.option("--out", metavar="DIR", help="Also write the wheels to this folder.")
@options.local_version
@options.verbose
@options.dry_run
@options.additions
@options.common
def command(
    target: str | None,
    python: str | None,
    source: str | None,
    no_deps: bool,
    out: str | None,
    verbose: bool,
    dry_run: bool,
    additions: tuple[str, ...],
    as_json: bool,
    **choice: Any,
) -> None:
    """Forge an interpreter's vLLM and plugin, and install them in its place."""
    from ..additions import load_with
    from ..installing.changes import Changes
    from ..installing.install import Install
    from ..installing.stock import Stock
    from ..installing.transaction import transaction
    from ..report import summary
    from ..report.data import plan_as_dict
    from . import changes as report
    from .planning import Choice, plan_for, require_sound

    loaded, chosen = load_with(target, additions), Choice(**choice)
    with transaction(find_interpreter(python), loaded, dry_run, warn) as current:
        changes, main, plugin = Changes(current), loaded.distribution, loaded.companion
        if out is not None:
            _check_out(out, current.places)
        stock = Stock(changes)
        source = stock.unless_here(source, main)
        if plugin and not chosen.no_plugin:
            chosen = replace(chosen, plugin=stock.unless_here(chosen.plugin, plugin))
        if chosen.carry_from and not stock.unless_here(chosen.carry_from, main):
            chosen = replace(chosen, carry_from=str(stock.find(main)))
        uses_own_plugin = chosen.plugin is None and not chosen.no_plugin
        stock.check(main if source is None else None, plugin if uses_own_plugin else None)
        current.places.check_writable([current.store.folder])

        plan = plan_for(loaded, source, chosen, stock.find, current.places.interpreter)
        require_sound(plan, as_json)
        install = Install(changes, plan)
        install.prepare(with_requirements=not no_deps)
        wheels = []
        if not dry_run:
            note(f"Installing into {current.places.interpreter.executable} ...")
            with writing_to(current.store.folder):
                install.stage()
            wheels = _write_wheels(plan, Path(out), current.places) if out else []
            install.carry_out()

        if as_json:
            show_json(plan_as_dict(plan) | report.as_dict(changes, dry_run) | {"wheels": wheels})
            return
        show(summary.overview(plan, verbose))
        show(["", *(f"{styled('Wrote', 'green', bold=True)} {plain(path)}" for path in wheels)])
        show(report.lines(changes, "Would install" if dry_run else "Installed"))
        if not dry_run:
            show([plain(report.next_steps(python))])


def _check_out(out: str, places: "Places") -> None:
    from ..packaging import output

    folder, interpreter = output.checked_folder(out).resolve(), places.interpreter
    sites = (interpreter.scheme[name] for name in ("purelib", "platlib"))
    if folder == interpreter.prefix.resolve() or any(map(folder.is_relative_to, sites)):
        raise ForgeError(f"{out} is part of the environment. Write the wheels somewhere else.")


def _write_wheels(plan: "Plan", folder: Path, places: "Places") -> list[str]:
    """What `forge build` would write."""
    from ..packaging import output
    from ..packaging.publishing import publish

    output.check_outside(folder, [part.tree.origin for part in plan.parts])
    return publish(plan, folder, places.version)[0]

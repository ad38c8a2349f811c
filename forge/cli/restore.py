import click

from ..folders import find_interpreter
from ..report.text import plain, show, show_json, warn
from . import options


@click.command("restore")
@options.python
@options.dry_run
@options.common
def command(target: str | None, python: str | None, dry_run: bool, as_json: bool) -> None:
    """Put back what `forge install` has replaced."""
    from ..installing.restore import restore
    from ..installing.transaction import transaction
    from ..target import load_target
    from . import changes as report

    with transaction(find_interpreter(python), load_target(target), dry_run, warn) as current:
        changes = restore(current, dry_run)
        if as_json:
            show_json(report.as_dict(changes, dry_run))
        elif changes.listed:
            show(report.lines(changes, "Would restore" if dry_run else "Restored"))
        else:
            show([plain(f"Nothing to restore for {current.places.interpreter.executable}.")])

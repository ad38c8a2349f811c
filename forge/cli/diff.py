import os
import sys
from pathlib import Path
from typing import Any

import click

from ..errors import ForgeError
from ..report.text import count, note, show, show_json
from . import options


@click.command("diff")
@options.source
@options.choice
@click.option("--stat", is_flag=True, help="Only count the changed lines of each file.")
@click.option("--html", "page", metavar="FILE", help="Write one self-contained page for review.")
@options.additions
@options.common
def command(
    target: str | None,
    source: str | None,
    stat: bool,
    page: str | None,
    additions: tuple[str, ...],
    as_json: bool,
    **choice: Any,
) -> None:
    """Show the source changes, as a patch."""
    from ..additions import load_with
    from ..packaging import output
    from ..report import patch
    from ..report.data import plan_as_dict
    from .planning import Choice, plan_for, require_sound

    if page is not None:
        _check_page(page, as_json)
        output.check_file(Path(page))
    plan = plan_for(load_with(target, additions), source, Choice(**choice))
    require_sound(plan, as_json)
    changes = patch.file_changes(plan)
    for part in plan.parts:
        if part.earlier:
            note(f"{part.tree.name} {part.tree.version} is forged already. Its manifest:")
            show_json(part.earlier.as_dict(), err=True)
        if dropped := part.tree.dropped:
            note(f"The wheel also drops {count(len(dropped), 'binary file')}; no patch holds that.")

    if page is not None:
        from ..report import html

        path = Path(page)
        output.check_outside(path, [part.tree.origin for part in plan.parts])
        if _is_stdout(page):
            click.echo(html.page(plan).encode(), nl=False)
        else:
            output.write_file(path, html.page(plan))
            note(f"Wrote {path}")
    if as_json:
        files = [
            {"file": change.path, "added": change.tally(b"+"), "removed": change.tally(b"-")}
            | ({} if stat else {"patch": patch.as_patch([change]).decode(errors="surrogateescape")})
            for change in changes
        ]
        show_json(plan_as_dict(plan) | {"files": files})
    elif stat:
        show(patch.as_stat(changes))
    elif page is None and changes:
        if sys.stdout.isatty():
            click.echo_via_pager(patch.in_colour(changes))
        else:
            click.echo(patch.as_patch(changes), nl=False)


def _check_page(page: str, as_json: bool) -> None:
    if not page:
        raise ForgeError("--html cannot be empty. Is a shell variable unset?")
    if page.endswith("/") or Path(page).is_dir():
        raise ForgeError(f"--html needs a file name, and {page!r} is a folder.")
    if as_json and _is_stdout(page):
        raise ForgeError(f"--json and --html {page} would both write to stdout. Name a file.")


def _is_stdout(page: str) -> bool:
    try:
        return page != os.devnull and os.path.samestat(os.stat(page), os.fstat(1))
    except OSError:
        return False

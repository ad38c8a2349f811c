"""Report what `install` or `restore` has changed."""

import shlex
from dataclasses import asdict
from typing import Any

from ..installing.changes import Changes
from ..report.text import styled, table


def as_dict(changes: Changes, dry_run: bool) -> dict[str, Any]:
    return {
        "ok": True,
        "python": str(changes.transaction.places.interpreter.executable),
        "dry_run": dry_run,
        "changes": [asdict(change) for change in changes.listed],
        "set_aside": [str(folder) for folder in changes.set_aside],
    }


def lines(changes: Changes, verb: str) -> list[str]:
    python = changes.transaction.places.interpreter.executable
    rows = [
        (it.name, f"{it.old or 'none'} -> {it.new or 'none'}", it.folder) for it in changes.listed
    ]
    return [styled(f"{verb} for {python}", "green", bold=True), *table(rows)]


def next_steps(python: str | None) -> str:
    option = f" --python {shlex.quote(python)}" if python else ""
    return f"Check it with `forge verify{option}`. `forge restore{option}` undoes it."

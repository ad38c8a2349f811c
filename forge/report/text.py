"""Terminal output. Text from the input never reaches the terminal as a control sequence."""

import json
import os
import re
from collections.abc import Sequence
from textwrap import wrap

import click

WIDTH = 100
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {
    "applied": "green",
    "already-applied": "green",
    "not-needed": "cyan",
    "skipped": "yellow",
    "drifted": "red",
}


def plain(text: str) -> str:
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def styled(text: str, colour: str | None = None, *, bold: bool = False) -> str:
    """click removes the style again where the output is no terminal."""
    if os.environ.get("NO_COLOR") or not (colour or bold):
        return plain(text)
    return click.style(plain(text), fg=colour, bold=bold or None)


def table(rows: Sequence[Sequence[str]], indent: str = "  ", gap: str = "  ") -> list[str]:
    """Aligned columns, with statuses in colour."""
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, width: int) -> str:
        return styled(cell, _COLOURS.get(cell)) + " " * (width - len(cell))

    return [(indent + gap.join(map(padded, row, widths))).rstrip() for row in cells]


def wrapped(text: str, indent: str = "  ", most: int | None = None) -> list[str]:
    return wrap(
        plain(text),
        WIDTH,
        initial_indent=indent,
        subsequent_indent=f"{indent}  ",
        break_long_words=False,
        break_on_hyphens=False,
        max_lines=most,
        placeholder=" ...",
    )


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def show(lines: Sequence[str], *, err: bool = False) -> None:
    if lines:
        click.echo("\n".join(lines), err=err)


def show_json(value: object, *, err: bool = False) -> None:
    click.echo(json.dumps(value, indent=2), err=err)


def note(message: str) -> None:
    click.echo(plain(message), err=True)


def warn(message: str) -> None:
    click.echo(f"{styled('warning:', 'yellow')} {plain(message)}", err=True)


def complain(message: str) -> None:
    click.echo(f"{styled('error:', 'red')} {plain(message)}", err=True)

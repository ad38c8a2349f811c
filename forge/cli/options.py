"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

SOURCE_HELP = (
    "A wheel, an sdist, an environment, a checkout, a version or 'latest'. "
    "Default: what the active environment has installed."
)

source = click.option("--source", metavar="S", help=SOURCE_HELP)

python = click.option(
    "--python", metavar="PY", help="An interpreter or a venv. Default: the one that has vLLM."
)
additions = click.option(
    "--with",
    "additions",
    metavar="PATH",
    multiple=True,
    help="Add transforms of your own, from a file or a folder. Repeatable.",
)
verbose = click.option(
    "--verbose", is_flag=True, help="List every transform, left site, dropped file and requirement."
)
local_version = click.option(
    "--local-version", metavar="L", help="The label after the + in the version."
)
dry_run = click.option("--dry-run", is_flag=True, help="Show what would change, and stop.")


def common(command: Command) -> Command:
    target = click.option("--target", metavar="NAME", help="Optional while only one is installed.")
    as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
    return target(as_json(command))


def choice(command: Command) -> Command:
    """The fields of `planning.Choice`."""
    options = [
        click.option(
            "--plugin", metavar="P", help="The plugin's wheel, or an environment with it."
        ),
        click.option("--no-plugin", is_flag=True, help="Ignore an installed plugin."),
        click.option(
            "--carry-from",
            metavar="S",
            help="The vLLM that the plugin was made for, if a port needs code of it. "
            "Default: a download.",
        ),
        click.option("--only", metavar="ID", multiple=True, help="Run only these transforms."),
        click.option("--skip", metavar="ID", multiple=True, help="Leave these transforms out."),
    ]
    for option in reversed(options):
        command = option(command)
    return command

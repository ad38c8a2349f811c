"""The `forge` command. Its modules import the engine only once they run."""

from importlib import import_module

import click

from .. import __version__
from .exits import GuardedGroup

_COMMANDS = [
    *("install", "restore", "build", "diff", "check", "port", "audit", "verify", "list", "explain")
]


class _Forge(GuardedGroup):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # A submodule named `list` would hide the builtin in this package.
        module = "listing" if cmd_name == "list" else cmd_name
        return import_module(f".{module}", __name__).command if cmd_name in _COMMANDS else None


@click.group(cls=_Forge, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="forge")
def main() -> None:
    """Rewrite a stock package at build time into a wheel for other hardware."""

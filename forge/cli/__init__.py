"""The `forge` command. Its modules import the engine only once they run."""

import gc
from importlib import import_module
from typing import Any

import click

from .. import __version__
from ..errors import ForgeError
from ..report.text import plain, styled

_COMMANDS = ["build", "diff", "check", "audit", "verify", "list", "explain"]


class _Forge(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # A submodule named `list` would hide the builtin in this package.
        module = "listing" if cmd_name == "list" else cmd_name
        return import_module(f".{module}", __name__).command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        """Expected errors become one line. Bugs keep their traceback."""
        # Syntax trees are millions of objects without cycles; scanning them only costs time.
        gc.disable()
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except ForgeError as error:
            message = str(error)
        except OSError as error:
            message = ": ".join(
                str(part) for part in (error.filename, error.strerror or error) if part
            )
        finally:
            gc.enable()
        click.echo(f"{styled('error:', 'red')} {plain(message)}", err=True)
        raise SystemExit(2)


@click.group(cls=_Forge, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="forge")
def main() -> None:
    """Rewrite a stock package at build time into a wheel for other hardware."""

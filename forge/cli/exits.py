"""How a command ends."""

import gc
from typing import Any

import click

from ..errors import ForgeError
from ..report.text import plain, styled


class GuardedGroup(click.Group):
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

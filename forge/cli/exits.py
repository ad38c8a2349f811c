"""How any command ends: its status, its one message and, with `--json`, its one document."""

import errno
import gc
import io
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from itertools import takewhile
from typing import Any, NoReturn

import click

from ..errors import ForgeError
from ..report.text import complain, note, show_json, warn
from .signals import Stopped, raising_on_signals
from .streams import Outlet

# Status 1 is the commands' own: drift, a misfit or a failed check.
REFUSED, FAILED, BY_SIGNAL = 2, 3, 128

# Their result lies on disk, and what they print only tells of it.
_WRITING_COMMANDS = ("build", "install", "restore")


class GuardedGroup(click.Group):
    def main(  # type: ignore[override]
        self, args: Sequence[str] | None = None, prog_name: str | None = None, **extra: Any
    ) -> NoReturn:
        words = sys.argv[1:] if args is None else list(args)
        # Not taken from click's parse, as they must also hold where that fails.
        flags = set(takewhile(lambda word: word != "--", words))
        writes = any(word in _WRITING_COMMANDS for word in words[:1])
        writes = writes and not flags & {"--dry-run", "--help", "-h"}
        run = partial(super().main, words, prog_name, **extra)

        # Syntax trees are millions of objects; scanning them for cycles only costs time.
        gc.disable()
        out, err = Outlet(sys.stdout), Outlet(sys.stderr)
        try:
            with redirect_stdout(out.text), redirect_stderr(err.text), raising_on_signals():
                status = _status(lambda: run(standalone_mode=False), "--json" in flags)
                if out.failure and status < REFUSED:
                    status = _with_output_lost(status, out.failure, writes)
        except (KeyboardInterrupt, Stopped, MemoryError) as error:  # while the end was reported
            status, _ = _ending(error)
        finally:
            # A process that is about to end need not even free them.
            (gc.freeze if args is None else gc.enable)()
        sys.exit(status)

    def invoke(self, ctx: click.Context) -> int:
        try:
            super().invoke(ctx)
        except (BrokenPipeError, KeyboardInterrupt) as error:
            raise click.Abort from error  # click would answer these in its own way
        return 0


def _status(command: Callable[[], int], as_json: bool) -> int:
    # A document is held back until the command has ended, as a late error takes its place.
    held = io.StringIO()
    try:
        with redirect_stdout(held if as_json else sys.stdout):
            status = _exit_code(command)
        as_json = False  # no second document may follow a part of this one
        click.echo(held.getvalue(), nl=False)
    except BaseException as error:
        status, message = _ending(error)
        traceback.clear_frames(error.__traceback__)  # they may hold all the memory
        if isinstance(error, click.ClickException):
            error.show()
        else:
            complain(message)
        if as_json:
            show_json({"ok": False, "error": message})
    return status


def _exit_code(command: Callable[[], int]) -> int:
    try:
        return command()
    except SystemExit as end:
        # A text would become status 1, and a target's import has no say in the status.
        if not isinstance(end.code, int | None) or _entry_point_behind(end):
            raise
        return end.code or 0


def _ending(error: BaseException) -> tuple[int, str]:
    """The status and the message. Only a bug also gets its traceback."""
    match error:
        case click.Abort():
            return _ending(error.__cause__ or KeyboardInterrupt())
        case KeyboardInterrupt():
            return BY_SIGNAL + signal.SIGINT, "Interrupted."
        case Stopped():
            return BY_SIGNAL + error.by, f"Stopped by {error.by.name}."
        case BrokenPipeError():
            return BY_SIGNAL + signal.SIGPIPE, "The reader of a pipe has closed it."
        case MemoryError() | OSError(errno=errno.ENOMEM):
            return FAILED, "There is not enough memory."
        case RuntimeError(args=("can't start new thread",)):
            return FAILED, "There is not enough memory, or a limit on processes is reached."
        case click.ClickException():
            return REFUSED, error.format_message()
        case ForgeError():
            return REFUSED, str(error)
    cause = f"{type(error).__name__}: {error}"
    if entry_point := _entry_point_behind(error):
        return REFUSED, f"Cannot load {entry_point}: {cause}. Mend or reinstall its package."
    if isinstance(error, OSError):
        parts = (error.filename, error.strerror or error)
        return REFUSED, ": ".join(str(part) for part in parts if part)
    note("".join(traceback.format_exception(error)).rstrip())
    return FAILED, f"A bug in forge or in its target: {cause}"


def _entry_point_behind(error: BaseException) -> str | None:
    """The entry point that was being loaded when the error arose."""
    from importlib.metadata import EntryPoint

    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code is EntryPoint.load.__code__:
            entry = frame.f_locals["self"]
            return f"the {entry.group} entry point {entry.name} = {entry.value}"
    return None


def _with_output_lost(status: int, failure: OSError, writes: bool) -> int:
    message = f"Cannot write to stdout: {failure.strerror}."
    if status or writes:
        warn(message if status else f"{message} The work itself is done.")
        return status
    complain(message)
    return BY_SIGNAL + signal.SIGPIPE if isinstance(failure, BrokenPipeError) else FAILED

"""Give an engine a process of its own, so that its death is a result and another can follow."""

import contextlib
import multiprocessing
import os
import traceback
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from .engine import Engine
from .traffic import Answer, Died, Refused, Wave

SECONDS_TO_ANSWER = 1800  # a card compiles for minutes
SECONDS_TO_STOP = 60


class Server:
    """Starts its engine when a wave comes and none is running."""

    def __init__(self, engine: Engine, folder: Path, on_card: bool) -> None:
        self.engine, self.folder, self.on_card = engine, folder, on_card
        # A fork is spared the import of vLLM, but a card can't be shared with one.
        self._context: Any = multiprocessing.get_context("spawn" if on_card else "fork")
        self._process: Any = None

    def serve(self, wave: Wave) -> list[Answer]:
        """Raises `Died` or `Refused`."""
        if not self._process:
            self._pipe, theirs = self._context.Pipe()
            arguments = theirs, self.engine, self.folder, self.on_card
            self._process = self._context.Process(target=_run, args=arguments)
            self._process.start()
            theirs.close()
            self._receive()
        self._pipe.send(wave)
        answers: list[Answer] = self._receive()
        return answers

    def stop(self) -> None:
        if self._process:
            with contextlib.suppress(OSError):
                self._pipe.send(None)
            self._process.join(SECONDS_TO_STOP)
            self._process.kill()
            self._process.join()
            self._process = None

    def _receive(self) -> Any:
        reply = Died(f"it gave no answer in {SECONDS_TO_ANSWER} seconds", "")
        try:
            if self._pipe.poll(SECONDS_TO_ANSWER):
                reply = self._pipe.recv()
        except (EOFError, OSError):
            self._process.join(SECONDS_TO_STOP)
            reply = Died(f"its process ended with status {self._process.exitcode}", "")
        if isinstance(reply, Exception):
            self.stop()
            raise reply
        return reply


def _run(pipe: Connection, engine: Engine, folder: Path, on_card: bool) -> None:
    os.environ.update(engine.variables)
    host = None
    try:
        from .host import Host

        host = Host(engine, folder)
        pipe.send(None)
        while wave := pipe.recv():
            pipe.send(host.serve(wave))
    except Exception as error:
        kind = Refused if not host and isinstance(error, ValueError | NotImplementedError) else Died
        line = " ".join(str(error).strip().split("\n\n")[0].split())
        pipe.send(kind(f"{type(error).__name__}: {line}", traceback.format_exc()))
    # Stopping takes longer than starting, and is needed only for what would outlast this process.
    if host and (on_card or multiprocessing.active_children()):
        with contextlib.suppress(Exception):
            host.stop()
    os._exit(0)  # a broken engine's threads would keep the process alive

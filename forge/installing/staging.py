"""Lay a wheel out as an installer would, but inside a snapshot."""

import os
import zipfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from subprocess import PIPE, Popen

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.exceptions import InstallerError
from installer.sources import WheelFile

from ..errors import ForgeError
from .snapshot import Snapshot

_INSTALLER_FILES = {"INSTALLER": b"forge\n", "REQUESTED": b""}
_WORKERS = min(os.cpu_count() or 1, 8)
# It ends with forge, so that after a kill nothing writes behind the next run's back.
_COMPILE = """
import os, py_compile, sys
parent, staged, site = sys.argv[1:]
for name in filter(None, os.fsdecode(sys.stdin.buffer.read()).split("\\0")):
    if os.getppid() == int(parent):
        py_compile.compile(os.path.join(staged, name), dfile=os.path.join(site, name), quiet=2)
"""


def stage(wheel: Path, snapshot: Snapshot, scheme: Mapping[str, Path], python: Path) -> Snapshot:
    folders = {name: str(snapshot.copy_of(folder)) for name, folder in scheme.items()}
    try:
        with WheelFile.open(wheel) as source:
            folders["headers"] = os.path.join(folders["data"], "include", source.distribution)
            destination = SchemeDictionaryDestination(folders, str(python), "posix")
            installer.install(source, destination, _INSTALLER_FILES)
    except (InstallerError, zipfile.BadZipFile, ValueError, AssertionError) as error:
        raise ForgeError(f"Cannot install {wheel.name}: {error}") from error
    _compile(snapshot, python)
    return snapshot


def _compile(snapshot: Snapshot, python: Path) -> None:
    """As pip does: a server that may not write bytecode would compile at each start."""
    staged = snapshot.copy_of(snapshot.site)
    names = [os.fsencode(path.relative_to(staged)) for path in staged.rglob("*.py")]
    command = [
        str(python),
        "-ISBWignore",
        "-c",
        _COMPILE,
        *map(str, (os.getpid(), staged, snapshot.site)),
    ]

    with ExitStack() as stack:
        workers = []
        for share in filter(None, (names[at::_WORKERS] for at in range(_WORKERS))):
            worker = stack.enter_context(Popen(command, stdin=PIPE, stderr=PIPE))
            stack.callback(worker.kill)
            workers.append(worker)
            assert worker.stdin
            with suppress(BrokenPipeError), worker.stdin as pipe:
                pipe.write(b"\0".join(share))
        for worker in workers:
            assert worker.stderr
            said = os.fsdecode(worker.stderr.read()).strip().rpartition("\n")[2]
            if worker.wait():
                why = said or "it was stopped"
                raise ForgeError(f"{python} could not write bytecode in {snapshot.root}: {why}")

"""Start a process so that neither it nor its children outlive forge: they would hold the card."""

import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from forge import ForgeError

# It leads a process group, and kills it when its input closes: even a killed forge closes that.
_GUARD = ["/bin/sh", "-c", "read line; kill -s KILL -- -$$"]


@contextmanager
def supervised(
    command: Sequence[str], environment: Mapping[str, str], log: Path
) -> Iterator["subprocess.Popen[bytes]"]:
    guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, preexec_fn=os.setpgrp)
    with guard, log.open("wb") as output:
        try:
            process = subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                preexec_fn=lambda: os.setpgid(0, guard.pid),
            )
        except OSError as error:
            raise ForgeError(f"Cannot run the probes in {command[0]}: {error}.") from error
        try:
            yield process
        finally:
            guard.communicate()
            process.wait()

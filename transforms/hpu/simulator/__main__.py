"""Run a command over the simulator: `python -m forge_transforms.hpu.simulator vllm serve MODEL`."""

import os
import sys
from collections.abc import Sequence

from .staging import with_simulator

USAGE = "usage: python -m forge_transforms.hpu.simulator COMMAND [ARGUMENT]..."


def main(command: Sequence[str]) -> int:
    if not command or command[0][:1] in ("", "-"):
        print(USAGE, file=sys.stderr)
        return 0 if list(command) in (["-h"], ["--help"]) else 2
    try:
        os.execvpe(command[0], list(command), with_simulator(os.environ))
    except OSError as error:
        print(f"error: cannot run {command[0]!r}: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""Run Python over Intel's plugin, simulated, in a fork of a process that has imported it all.

The imports take ten times as long as the start of an engine on a tiny model.
"""

import json
import subprocess
import tempfile
import weakref
from functools import lru_cache
from pathlib import Path
from subprocess import PIPE, CompletedProcess

from forge_transforms.hpu.verify.interpreter import Interpreter
from tests.support.environments import Environment
from tests.support.releases import ROOT

SERVER = ROOT / "tests/releases/scripts/fork_server.py"
SERVERS_KEPT = 3  # each holds a gigabyte


def fork(env: Environment, *arguments, cwd=None, **variables: str) -> CompletedProcess[str]:
    """Like `python ARGUMENTS`, in a shared environment. The caller checks the exit code."""
    arguments, cwd = [str(word) for word in arguments], str(cwd or env.root)
    server = _server(env)
    if variables.keys() & server.variables_read:
        options = {"env": _variables(env) | variables, "cwd": cwd, "text": True}
        return subprocess.run([env.python, *arguments], capture_output=True, **options)
    try:
        return server.run(arguments, variables, cwd)
    except BaseException:
        _server.cache_clear()  # or its late answer would be taken for the next job's
        raise


class _Server:
    def __init__(self, env: Environment) -> None:
        self.folder = tempfile.TemporaryDirectory()
        self.log = Path(self.folder.name, "log")
        with self.log.open("w") as log:
            streams = {"stdin": PIPE, "stdout": PIPE, "stderr": log, "text": True, "bufsize": 1}
            command = [env.python, SERVER]
            self.process = subprocess.Popen(command, env=_variables(env), cwd=env.root, **streams)
        weakref.finalize(self, _stop, self.process, self.folder)
        self.variables_read = set(self._answer())

    def run(self, arguments, variables, cwd) -> CompletedProcess[str]:
        with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
            job = {"arguments": arguments, "variables": variables, "cwd": cwd}
            job |= {"stdout": out.name, "stderr": err.name}
            print(json.dumps(job), file=self.process.stdin)
            return CompletedProcess(arguments, self._answer(), out.read(), err.read())

    def _answer(self):
        line = self.process.stdout.readline()
        assert line, self.log.read_text()[-6000:]
        return json.loads(line)


_server = lru_cache(SERVERS_KEPT)(_Server)


def _stop(process, folder) -> None:
    with process, folder:
        process.kill()


def _variables(env: Environment) -> dict[str, str]:
    return Interpreter(env.python, simulate=True).environment(env.variables())

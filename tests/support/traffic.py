"""Random traffic over Intel's plugin, simulated. By hand, with FORGE_TEST_PLUGIN_WHEEL set:

    python -m tests.support.traffic ENGINE... [--seed S] [--count N] [--wave W] [--pair P]
                                    [--release R] [--log]

The pair is `forged` (from this checkout, the default), `stock` or `0.1.0`. `--log` shows vLLM's.
"""

import argparse
import io
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

from forge_transforms.hpu.verify.interpreter import SERVING, Interpreter
from forge_transforms.hpu.verify.serving import engines
from tests.support.environments import VARIABLES, environment, stock_plugin
from tests.support.forks import fork
from tests.support.releases import CACHE, ROOT, forged, wheel

VERSION = "0.26.0"
FIRST_RELEASE = "4c29420"
PROGRAM = f"{SERVING}.at_random"
MARK = "traffic: "


def pair(name, version=VERSION, make=environment):
    """An environment with vLLM and Intel's plugin. Only a forged one can have another version."""
    plugin = stock_plugin()
    if name == "stock":
        return environment(wheel(VERSION), plugin)
    folder = (
        _first_release(plugin) if name == "0.1.0" else forged(version, "--plugin", plugin).parent
    )
    return make(next(folder.glob("vllm-*.whl")), next(folder.glob("vllm_gaudi-*.whl")))


def _first_release(plugin):
    """The folder of the wheels that forge 0.1.0 builds, with its code from this history."""
    folder = CACHE / f"built-by-{FIRST_RELEASE}"
    with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory() as scratch:
        if not any(folder.glob("vllm_gaudi-*.whl")):
            archive = subprocess.run(
                ["git", "archive", FIRST_RELEASE], cwd=ROOT, capture_output=True
            )
            if archive.returncode:
                pytest.skip(f"this checkout's history lacks forge 0.1.0, commit {FIRST_RELEASE}")
            with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
                files.extractall(scratch, filter="data")
            Path(scratch, "transforms").rename(Path(scratch, "forge_transforms"))
            build = ["build", "--source", wheel(VERSION), "--plugin", plugin, "--out", folder]
            command = [sys.executable, "-m", "forge", *map(str, build)]
            subprocess.run(command, cwd=scratch, check=True, capture_output=True)
    return folder


def variables(env):
    """For a process that imports the `serving` package over the simulator."""
    return Interpreter(env.python, simulate=True).environment(VARIABLES | engines.VARIABLES)


def send(env, *arguments, program=PROGRAM):
    """The exit status and the report."""
    ran = fork(env, "-m", program, *arguments, cwd=ROOT, **engines.VARIABLES)
    lines = f"{ran.stdout}\n{ran.stderr}".splitlines(keepends=True)
    return ran.returncode, "".join(_report(lines, lambda: ran.returncode))


def watch(env, *arguments, log=False):
    """Print the report as it comes, and give the exit status."""
    command = [env.python, "-m", PROGRAM, *arguments]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=variables(env), cwd=env.root, **streams) as process:
        for line in process.stdout if log else _report(process.stdout, process.wait):
            print(line, end="", flush=True)
    return process.returncode


def _report(lines, status):
    """The marked lines. If they explain no failure, the end of the log follows."""
    others, is_explained = [], False
    for line in lines:
        if said := line.partition(MARK)[2]:
            is_explained |= said.startswith("WRONG")
            yield said
        else:
            others.append(line)
    if status() and not is_explained:
        yield from others[-40:]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--pair", choices=["forged", "stock", "0.1.0"], default="forged")
    parser.add_argument("--release", default=VERSION)
    parser.add_argument("--log", action="store_true")
    given, rest = parser.parse_known_args()
    if "FORGE_TEST_PLUGIN_WHEEL" not in os.environ:
        parser.error("FORGE_TEST_PLUGIN_WHEEL is not set")
    sys.exit(watch(pair(given.pair, given.release), *rest, log=given.log))

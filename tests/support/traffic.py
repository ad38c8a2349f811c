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
from tests.support.releases import CACHE, ROOT, forged, wheel

VERSION = "0.26.0"
FIRST_RELEASE = "4c29420"
MARK = "traffic: "


def pair(name, version=VERSION):
    """An environment with vLLM and Intel's plugin. Only a forged one can have another version."""
    plugin = stock_plugin()
    if name == "stock":
        return environment(wheel(VERSION), plugin)
    folder = (
        _first_release(plugin) if name == "0.1.0" else forged(version, "--plugin", plugin).parent
    )
    return environment(next(folder.glob("vllm-*.whl")), next(folder.glob("vllm_gaudi-*.whl")))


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


def send(env, *arguments, show=lambda line: None, log=False):
    """The exit status and the report. If there is no report, the end of the log takes its place."""
    command = [env.python, "-m", f"{SERVING}.at_random", *map(str, arguments)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    report, others = [], []
    with subprocess.Popen(command, env=variables(env), cwd=env.root, **streams) as process:
        for line in process.stdout:
            _, mark, said = line.partition(MARK)
            (report if mark else others).append(said or line)
            if mark or log:
                show(said or line)
    if process.returncode and not any(line.startswith("WRONG") for line in report):
        report += others[-40:]
        show("".join(others[-40:]))
    return process.returncode, "".join(report)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--pair", choices=["forged", "stock", "0.1.0"], default="forged")
    parser.add_argument("--release", default=VERSION)
    parser.add_argument("--log", action="store_true")
    given, rest = parser.parse_known_args()
    if "FORGE_TEST_PLUGIN_WHEEL" not in os.environ:
        parser.error("FORGE_TEST_PLUGIN_WHEEL is not set")
    echo = lambda line: print(line, end="", flush=True)  # noqa: E731
    sys.exit(send(pair(given.pair, given.release), *rest, show=echo, log=given.log)[0])

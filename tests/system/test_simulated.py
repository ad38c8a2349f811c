"""Run tests/simulated, a file to a process: torch cannot get rid of a device that it was given."""

import os
import subprocess
import sys

import pytest

from tests.support.environments import simulated
from tests.support.releases import ROOT

FOLDER = ROOT / "tests" / "simulated"
FILES = sorted(FOLDER.glob("test_*.py"))
NEED_ONLY_TORCH = [file for file in FILES if "from tests." not in file.read_text()]


def assert_pass(python, files):
    options = "-q", "--show-capture=no", f"--confcutdir={FOLDER}", "-p", "no:cacheprovider"
    command = simulated(python, "-m", "pytest", *options, *files)
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    ran = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout[-12000:] + ran.stderr[-4000:]


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_under_the_simulator(file):
    assert_pass(sys.executable, [file])


def test_the_device_on_another_torch():
    if not (python := os.environ.get("FORGE_TEST_OTHER_TORCH")):
        pytest.skip("set FORGE_TEST_OTHER_TORCH to a Python that has torch 2.11, NumPy and pytest")
    assert_pass(python, NEED_ONLY_TORCH)

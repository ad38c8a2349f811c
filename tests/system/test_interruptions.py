import resource
import signal
import subprocess
import sys

from tests.support.wheels import FILES, ONLY, build, make_wheel

KILLED_WHILE_WRITING = """
import os, signal
from forge.cli import main
from forge.packaging import archive

archive._end = lambda *sizes: os.kill(os.getpid(), signal.SIGKILL)
main()
"""


def test_a_killed_build_keeps_the_previous_wheel(wheel, out, tmp_path):
    built = build(wheel, out)
    previous = built.read_bytes()
    other = make_wheel(tmp_path, {**FILES, "vllm/new.py": b""})
    arguments = ["build", "--source", other, "--out", out, *ONLY]
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, *arguments])
    assert killed.returncode == -signal.SIGKILL
    assert ([*out.glob("*.whl")], built.read_bytes()) == ([built], previous)
    assert build(other, out).read_bytes() != previous
    assert {path.name for path in out.iterdir()} == {built.name, "constraints.txt"}


def test_a_write_that_the_system_cuts_off(wheel, out):
    previous = build(wheel, out).read_bytes()
    result = subprocess.run(
        [sys.executable, "-B", "-m", "forge", "build", "--source", wheel, "--out", out, *ONLY],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr) == (
        2,
        f"error: Cannot write to {out}: File too large.\n",
    )
    assert [path.read_bytes() for path in out.glob("*.whl*")] == [previous]

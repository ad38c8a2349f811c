import json
import os
import resource
import signal
import stat
import subprocess
import sys

import pytest

from tests.support.releases import forge
from tests.support.wheels import FILES, ONLY, build, make_wheel

SIGNALLED_WHILE_WRITING = """
import os, signal
from forge.cli import main
from forge.packaging import archive

end = archive._end
archive._end = lambda *sizes: os.kill(os.getpid(), {number}) or end(*sizes)
main()
"""


def signalled(number, source, out, *options, handling=signal.SIG_DFL):
    script = SIGNALLED_WHILE_WRITING.format(number=int(number))
    return subprocess.run(
        [sys.executable, "-c", script, "build", "--source", source, "--out", out, *ONLY, *options],
        preexec_fn=lambda: number == signal.SIGKILL or signal.signal(number, handling),
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_nothing_behind(wheel, out, number):
    result = signalled(number, wheel, out, "--json")
    assert result.returncode == 128 + number
    assert result.stderr == f"error: {json.loads(result.stdout)['error']}\n"
    assert not out.exists()


def test_a_build_under_nohup_goes_on(wheel, out):
    assert signalled(signal.SIGHUP, wheel, out, handling=signal.SIG_IGN).returncode == 0


def test_a_killed_build_keeps_the_previous_wheel(wheel, out, tmp_path):
    built = build(wheel, out)
    previous = built.read_bytes()
    other = make_wheel(tmp_path, {**FILES, "vllm/new.py": b""})
    assert signalled(signal.SIGKILL, other, out).returncode == -signal.SIGKILL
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


def with_broken(descriptor, how, *arguments):
    """Run with stdout or stderr on a full device, on a pipe without a reader, or closed."""

    def break_it():
        if how == "full":
            os.dup2(os.open("/dev/full", os.O_WRONLY), descriptor)
        elif how == "pipe":
            reading, writing = os.pipe()
            os.close(reading)
            os.dup2(writing, descriptor)
        else:
            os.close(descriptor)

    command = [sys.executable, "-m", "forge", *arguments]
    return subprocess.run(command, preexec_fn=break_it, capture_output=True, text=True)


@pytest.mark.parametrize("how", ["full", "pipe", "closed"])
@pytest.mark.parametrize("descriptor", [1, 2])
def test_status_and_wheel_agree_when_output_is_lost(wheel, out, descriptor, how):
    result = with_broken(descriptor, how, "build", "--source", wheel, "--out", out, *ONLY)
    assert (result.returncode, len([*out.glob("*.whl")])) == (0, 1)
    assert "The work itself is done" in result.stderr or "Wrote" in result.stdout
    assert "Exception" not in result.stderr


@pytest.mark.parametrize(("how", "status"), [("full", 3), ("pipe", 141), ("closed", 3)])
def test_a_lost_patch_is_a_failure(wheel, how, status):
    result = with_broken(1, how, "diff", "--source", wheel, *ONLY)
    assert result.returncode == status
    assert result.stderr.splitlines()[-1].startswith("error: Cannot write to stdout")


def test_drift_and_refusals_keep_their_status_when_output_is_lost(wheel):
    assert with_broken(1, "full", "check", "--source", wheel).returncode == 1
    result = with_broken(2, "full", "check", "--source", "", "--json")
    assert (result.returncode, json.loads(result.stdout)["ok"]) == (2, False)


def test_a_page_on_stdout(wheel):
    diff = ["diff", "--source", wheel, *ONLY, "--html", "/dev/fd/1"]
    assert forge(*diff).stdout.startswith("<!doctype html>")
    assert "both write to stdout" in json.loads(forge(*diff, "--json").stdout)["error"]


def test_a_page_on_a_device(wheel, tmp_path):
    try:  # a copy of the null device, since a fault here would replace the file
        os.mknod(null := tmp_path / "null", stat.S_IFCHR | 0o600, os.stat(os.devnull).st_rdev)
        null.write_bytes(b"")
    except PermissionError:
        pytest.skip("this user cannot make a device file")
    assert forge("diff", "--source", wheel, *ONLY, "--html", null).returncode == 0
    assert null.is_char_device()

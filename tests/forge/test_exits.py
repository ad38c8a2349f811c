"""Each way to end has its status and one message, and with --json one document."""

import errno
import json
import os
import signal
import sys

import click
import pytest
from click.testing import CliRunner

from forge.cli.exits import GuardedGroup
from forge.errors import ForgeError
from forge.report.text import show_json
from tests.support.wheels import assert_refused, forge, write_files


def run(body, *options):
    """A command that has no code of its own for ending."""
    flag = click.Option(["--json"], is_flag=True, expose_value=False)
    group = GuardedGroup(commands=[click.Command("any", callback=body, params=[flag])])
    return CliRunner().invoke(group, ["any", *options], catch_exceptions=False)


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (ForgeError("Bad input."), 2, "Bad input."),
        (OSError(errno.EACCES, "Permission denied", "a"), 2, "a: Permission denied"),
        (click.ClickException("Refused."), 2, "Refused."),
        (MemoryError(), 3, "memory"),
        (OSError(errno.ENOMEM, "Cannot allocate"), 3, "memory"),
        (RuntimeError("can't start new thread"), 3, "memory"),
        (KeyError("name"), 3, "A bug"),
        (EOFError(), 3, "A bug"),
        (SystemExit("text"), 3, "A bug"),
        (KeyboardInterrupt(), 130, "Interrupted"),
        (click.Abort(), 130, "Interrupted"),
        (BrokenPipeError(), 141, "pipe"),
    ],
    ids=repr,
)
def test_no_error_ends_with_1_or_with_two_documents(error, status, words):
    def body():
        show_json({"ok": True})
        raise error

    result = run(body, "--json")
    document = json.loads(result.stdout)
    assert (result.exit_code, document["ok"]) == (status, False)
    assert words in document["error"]
    assert result.stderr.endswith(f"rror: {document['error']}\n")
    assert ("Traceback" in result.stderr) == (result.stderr.count("\n") > 1) == (words == "A bug")


@pytest.mark.parametrize(
    "words",
    [
        ("build", "--json", "--nonsense"),
        ("build", "--json", "--source"),
        ("explain", "--json"),
        ("nonsense", "--json"),
        ("--json", "build"),
    ],
)
def test_usage_errors_are_json_too(words):
    result = forge(*words)
    document = json.loads(result.stdout)
    assert (result.exit_code, document["ok"]) == (2, False)
    assert document["error"] in result.stderr


def test_without_json_an_error_leaves_stdout_empty():
    assert forge("build", "--nonsense").stdout == forge("explain", "--", "--json").stdout == ""


def test_drift_prints_its_plan_alone(wheel, out):
    result = forge("build", "--source", wheel, "--out", out, "--json")
    assert (result.exit_code, json.loads(result.stdout)["target"]) == (1, "hpu")


def test_a_second_signal_does_not_break_off_the_clean_up():
    steps, before = [], signal.getsignal(signal.SIGTERM)

    def body():
        try:
            signal.raise_signal(signal.SIGTERM)
        except Exception:
            steps.append("swallowed")
        finally:
            signal.raise_signal(signal.SIGINT)
            try:
                raise FileNotFoundError
            except OSError:
                signal.raise_signal(signal.SIGTERM)
            steps.append("rolled back")

    assert (run(body).exit_code, steps) == (143, ["rolled back"])
    assert signal.getsignal(signal.SIGTERM) == before


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import gone", "No module named 'gone'"),
        ("", "no attribute 'TARGET'"),
        ("def (:", "SyntaxError"),
        ("raise SystemExit(1)", "SystemExit"),
    ],
)
def test_a_broken_entry_point(tmp_path, monkeypatch, code, cause):
    files = {
        "broken.py": code,
        "broken-1.dist-info/METADATA": "Name: broken\nVersion: 1\n",
        "broken-1.dist-info/entry_points.txt": "[forge.targets]\ntpu = broken:TARGET\n",
    }
    monkeypatch.syspath_prepend(write_files(tmp_path, files))
    result = forge("list", "--target", "tpu", "--json")
    sys.modules.pop("broken", None)
    assert_refused(result, "broken:TARGET", cause)


def test_no_place_for_downloads(wheel, monkeypatch):
    monkeypatch.setenv("FORGE_CACHE_DIR", str(wheel / "cache"))
    assert_refused(forge("check", "--source", "0.26.0"), "Not a directory", "FORGE_CACHE_DIR")
    for name in ("FORGE_CACHE_DIR", "HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "getuid", lambda: 2**31 - 3)  # a user whom the system does not list
    assert_refused(forge("check", "--source", "0.26.0"), "no home folder", "FORGE_CACHE_DIR")

"""The real `forge verify` command, on a toy environment: a busy card, and being interrupted."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from forge_transforms.hpu.verify.interpreter import Interpreter
from forge_transforms.hpu.verify.model import try_model
from tests.support.toys import TOY_HABANA, TOY_VLLM, Toy, toy_probe

SECONDS_TO_WAIT = 60
TAKES_THE_CARD = "import habana_frameworks.torch, torch\ntorch.hpu.init()\n"
# It ignores what an engine might, and leaves a child of its own.
HANGS = """
import os, signal, time
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, signal.SIG_IGN)
if child := os.fork():
    with open("part", "w") as file:
        print(os.getpid(), child, file=file)
    os.rename("part", "pids")
time.sleep(120)
"""


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy = Toy.create(tmp_path / "venv")
    toy.install("habana_torch_plugin", TOY_HABANA)
    toy.install("vllm", TOY_VLLM, build="1")
    return toy


def command(toy, *options):
    return [sys.executable, "-m", "forge", "verify", "--python", str(toy.python), *options]


def eventually(condition):
    deadline = time.monotonic() + SECONDS_TO_WAIT
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_on_a_busy_card_nothing_runs_and_nothing_has_failed(toy):
    Path("busy").touch()
    ran = subprocess.run(command(toy, "--json", "--model", "any"), capture_output=True)
    checks = {check["name"]: check for check in json.loads(ran.stdout)["checks"]}
    assert ran.returncode == 1
    assert {check["result"] for check in checks.values()} == {"passed", "cannot-run"}
    assert "Device acquire failed" in checks["card"]["detail"]
    for name in ("card", "empty-cache", "model"):
        assert checks[name]["result"] == "cannot-run"
        assert checks[name]["detail"].startswith("The Gaudi card is busy")


def test_a_card_that_becomes_busy_midway(toy):
    probes = [toy_probe("before", "occupies_the_card"), toy_probe("after", "fails")]
    _, results = toy.probe(probes, simulate=False)
    assert results["before"] == ("passed", "")
    assert results["after"][0] == "cannot-run"
    assert results["after"][1].startswith("The Gaudi card is busy")


@pytest.mark.parametrize("loading", ["", TAKES_THE_CARD], ids=["loads", "needs-the-card"])
def test_a_card_that_is_busy_when_vllm_loads(toy, loading):
    toy.install("vllm", {**TOY_VLLM, "vllm/__init__.py": loading})
    Path("busy").touch()
    _, results = toy.probe([toy_probe("a", "fails")], simulate=False)
    assert results["card"][0] == "cannot-run"
    assert results["a"] == ("cannot-run", "The Gaudi card is busy")


@pytest.mark.parametrize(("busy", "result"), [(True, "cannot-run"), (False, "failed")])
def test_an_engine_that_is_refused_the_card(toy, busy, result):
    engine = f"""
import subprocess, sys
def LLM(**options):
    subprocess.run([sys.executable, "-c", {TAKES_THE_CARD!r}])
    raise RuntimeError("Engine core initialization failed")
"""
    toy.install("vllm", {**TOY_VLLM, "vllm/__init__.py": engine})
    if busy:
        Path("busy").touch()
    [check] = try_model(Interpreter(toy.python, simulate=False), "any")
    assert check.result == result
    assert check.detail.startswith("The Gaudi card is busy") == busy


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_process(toy, number):
    toy.install("vllm", {**TOY_VLLM, "vllm/__init__.py": HANGS})

    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command(toy, "--simulate"), preexec_fn=as_in_a_terminal) as forge:
        assert eventually(Path("pids").exists)
        pids = Path("pids").read_text().split()
        assert all(map(is_running, pids))
        forge.send_signal(number)
    assert eventually(lambda: not any(map(is_running, pids)))

"""What happens between one `forge install` and the next command."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.forging import (
    BOTH,
    STORE,
    VLLM,
    attempt,
    changes,
    install,
    is_forged,
    plugin_is_forged,
    plugin_wheel,
    restore,
    vllm_wheel,
)
from tests.support.images import state_of
from tests.support.installing import run
from tests.support.wheels import ONLY, SITE, assert_refused, forge, write_files


def pip(env, *arguments):
    run(sys.executable, "-m", "pip", "--python", env.python, *arguments)


def manifest(env):
    return json.loads(next(env.purelib.glob("vllm-*/forge.json")).read_text())


def as_version(monkeypatch, version):
    for module in ("plan", "installing.stock"):
        monkeypatch.setattr(f"forge.{module}.__version__", version)


def test_other_transforms_no_plugin_and_a_newer_forge(env, monkeypatch):
    before = state_of(env.root)
    install(env)
    first = manifest(env)
    install(env, "--only", "plugin-lora", "--source", env.purelib, "--plugin", env.root)
    assert (is_forged(env.purelib), plugin_is_forged(env.purelib)) == (False, True)

    install(env, *ONLY, "--no-plugin")
    assert (is_forged(env.purelib), plugin_is_forged(env.purelib)) == (True, False)
    assert not (env.purelib / "vllm/_forge/lora.py").exists()

    as_version(monkeypatch, "9.0")
    install(env)
    assert manifest(env) == first | {"forge": "9.0"}
    restore(env)
    assert state_of(env.root) == before


def test_wheels_of_an_older_forge_installed_by_hand(bare, wheels, out, monkeypatch):
    stock = ["--source", vllm_wheel(wheels), "--plugin", plugin_wheel(wheels)]
    with monkeypatch.context() as patch:
        as_version(patch, "0.1.0")
        forge("build", *stock, *BOTH, "--out", out)
    for wheel in out.glob("*.whl"):
        bare.add(wheel)
    before = state_of(bare.root)

    assert_refused(attempt("install", bare), "0.1.0", "--source 0.26.0 --plugin <", "gaudi 0.26.0")
    assert_refused(attempt("install", bare, *stock[:2]), "Pass it: --plugin <")
    assert_refused(attempt("install", bare, *stock[:2], *ONLY, "--no-plugin"), "with --plugin")
    assert "nothing is kept" in restore(bare).stderr
    assert state_of(bare.root) == before

    install(bare, *stock)
    first = manifest(bare)
    shutil.rmtree(wheels)
    install(bare, "--only", "plugin-lora")
    assert not is_forged(bare.purelib)
    install(bare)
    assert manifest(bare) == first
    restore(bare)
    assert state_of(bare.root) == before


def test_an_environment_that_had_no_vllm(bare, wheels):
    before = state_of(bare.root)
    result = install(
        bare, "--source", vllm_wheel(wheels), "--plugin", plugin_wheel(wheels), "--json"
    )
    assert changes(result)["vllm"] == (None, "0.26.0+gaudi")
    assert changes(install(bare, *ONLY, "--no-plugin", "--json"))["vllm-gaudi"][1] is None
    restore(bare)
    assert state_of(bare.root) == before


@pytest.mark.parametrize("then", ["restore", "install"])
def test_a_vllm_that_pip_has_installed_since_wins(env, wheels, then):
    install(env)
    newer = vllm_wheel(wheels, VLLM | {"vllm/cli.py": b"NEWER = True\n"}, "0.27.0")
    pip(env, "install", "--no-deps", newer)
    theirs = state_of(env.purelib / "vllm")

    result = attempt(then, env, "--json")
    (aside,) = map(Path, json.loads(result.stdout)["set_aside"])
    assert str(aside) in result.stderr
    if then == "install":
        assert manifest(env)["source"]["version"] == "0.27.0"
        restore(env)
    else:
        assert "an install made since forge's: vllm." in result.stderr
    assert state_of(env.purelib / "vllm") == theirs
    assert not plugin_is_forged(env.purelib)
    assert next(aside.rglob("cli.py")).read_bytes() == VLLM["vllm/cli.py"]

    shutil.rmtree(aside)
    restore(env)
    assert not (env.purelib / STORE).exists()


def test_the_same_stock_reinstalled_leaves_nothing_behind(env, wheels):
    install(env)
    pip(env, "install", "--no-deps", "--force-reinstall", vllm_wheel(wheels))
    restore(env)
    assert not (env.purelib / STORE).exists()


def test_after_pip_uninstall_or_a_reinstall_of_the_same_wheel(env, out):
    before = state_of(env.root)
    install(env, "--out", out)
    pip(env, "install", "--no-deps", "--force-reinstall", next(out.glob("vllm-*")))
    pip(env, "uninstall", "-y", "vllm-gaudi")
    assert list(changes(install(env, *ONLY, "--json"))) == ["vllm"]
    restore(env)
    assert state_of(env.root) == before


@pytest.mark.parametrize("then", ["restore", "install"])
def test_edits_to_the_forged_files_are_set_aside(env, then):
    install(env)
    edits = {SITE: b"# My fix.\n", "vllm/configs/tuned.json": b"[]"}
    write_files(env.purelib, edits)
    result = attempt(then, env, "--json")
    (aside,) = map(Path, json.loads(result.stdout)["set_aside"])
    assert "vllm/configs/tuned.json" in result.stderr
    restore(env)
    assert (env.purelib / SITE).read_bytes() == VLLM[SITE]
    site = aside / env.purelib.relative_to(env.root)
    assert {name: (site / name).read_bytes() for name in edits} == edits

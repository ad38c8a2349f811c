"""Requirements that the forged wheel changes, with a folder of wheels as the package index."""

import sys

import pytest

from tests.support.forging import VLLM, attempt, changes, install, restore, vllm_wheel
from tests.support.images import make_venv, package, state_of
from tests.support.installing import run
from tests.support.wheels import ONLY, assert_refused

PIXTRAL = {
    "vllm/model_executor/models/pixtral.py": b"from transformers import PixtralRotaryEmbedding\n"
}


@pytest.fixture
def too_new(bare, wheels):
    requires = ["transformers>=5", "never-installed", "old; python_version < '3'"]
    bare.add(vllm_wheel(wheels, VLLM | PIXTRAL, requires=requires))
    bare.add(package(wheels, "harness", "1", ["transformers>=5.17"]))
    return bare.add(package(wheels, "transformers", "5.17.0"))


def test_a_tightened_requirement_is_met_and_given_back_offline(too_new, wheels):
    offered = [
        package(wheels / "index", "transformers", "5.16.1", ["helper", "torch>=2"]),
        package(wheels / "index", "helper", "1"),
        package(wheels / "index", "torch", "2.13.0"),
    ]
    before = state_of(too_new.root)
    foreseen = changes(install(too_new, *ONLY, "--json", "--dry-run"))
    assert state_of(too_new.root) == before

    result = install(too_new, *ONLY, "--json")
    assert changes(result) == foreseen
    assert foreseen == {
        "vllm": ("0.26.0", "0.26.0+gaudi"),
        "transformers": ("5.17.0", "5.16.1"),
        "helper": (None, "1"),
    }
    assert b"5.16.1" in (too_new.purelib / "transformers/__init__.py").read_bytes()
    assert "not met, and stay so: never-installed." in result.stderr
    assert "harness requires transformers>=5.17" in result.stderr

    for wheel in offered:
        wheel.unlink()
    install(too_new, *ONLY)
    restore(too_new)
    assert state_of(too_new.root) == before


@pytest.mark.parametrize("commands", [["restore"], ["install", "restore"]])
def test_requirements_stay_with_a_vllm_that_was_installed_since(too_new, wheels, commands):
    package(wheels / "index", "transformers", "5.16.1")
    install(too_new, *ONLY)
    newer = vllm_wheel(wheels, version="0.27.0", requires=["transformers<5.17"])
    run(sys.executable, "-m", "pip", "--python", too_new.python, "install", newer)
    for command in commands:
        assert attempt(command, too_new, *(ONLY if command == "install" else ())).exit_code == 0
    assert (too_new.purelib / "transformers-5.16.1.dist-info").is_dir()


def test_without_an_index_nothing_changes_and_no_deps_goes_on(too_new):
    before = state_of(too_new.root)
    assert_refused(attempt("install", too_new, *ONLY), "transformers<5.17", "--no-deps")
    assert state_of(too_new.root) == before
    assert "transformers<5.17" in install(too_new, *ONLY, "--no-deps").stderr


@pytest.mark.parametrize("habana", [None, "2.10.0a0+git1234"])
def test_torch_never_comes_from_the_index(tmp_path, wheels, habana):
    env = make_venv(tmp_path / "venv")
    for name, version, needs in [
        ("torch", "2.13.0", []),
        ("compressed_tensors", "0.17.0", ["torch>=2.10.0"]),
        ("loguru", "1", []),
        ("psutil", "1", []),
    ]:
        package(wheels / "index", name, version, needs)
    source = ("--source", vllm_wheel(wheels, requires=["compressed-tensors==0.17.0"]), *ONLY)
    if habana:
        result = install(env.add_habana(wheels, habana), *source, "--json")
        assert set(changes(result)) == {"vllm", "compressed-tensors", "loguru", "psutil"}
    else:
        assert_refused(attempt("install", env, *source), "bring in torch")
        assert list(env.purelib.iterdir()) == []

"""With no option and no venv active, every command finds the environment that `vllm` runs in."""

import json
import os
import sys

import pytest

from forge.folders import find_interpreter
from tests.support.forging import BOTH, STORE, is_forged, plugin_wheel, vllm_wheel
from tests.support.images import TORCH, make_image, make_venv
from tests.support.wheels import forge


@pytest.fixture
def image(tmp_path, wheels, monkeypatch):
    image = make_image(tmp_path / "image", "rhel").add_habana(wheels).add(plugin_wheel(wheels))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    other = make_venv(tmp_path / "other").scripts
    monkeypatch.setenv(
        "PATH", os.pathsep.join(map(str, [other, image.scripts, image.python.parent]))
    )
    return image.add(vllm_wheel(wheels), image.platlib)


def test_build_install_and_restore(image, out):
    assert len(json.loads(forge("build", "--out", out, "--json", *BOTH).stdout)["wheels"]) == 2
    assert f"torch=={TORCH}\n" in (out / "constraints.txt").read_text()
    assert forge("install", *BOTH).exit_code == 0
    assert is_forged(image.platlib)
    assert forge("restore").exit_code == 0
    assert not is_forged(image.platlib)


def test_the_vllm_command_counts_before_an_earlier_python(image, tmp_path, wheels):
    make_venv(tmp_path / "other").add(vllm_wheel(wheels))
    (tmp_path / "other/bin/vllm").unlink()
    assert find_interpreter(None) == image.python


def test_an_environment_in_which_a_kill_has_left_only_the_store(image):
    (image.scripts / "vllm").unlink()
    next(image.platlib.glob("vllm-*")).rename(image.platlib / STORE)
    assert find_interpreter(None).parent == image.python.parent


def test_forges_own_vllm_and_an_activated_venv_still_come_first(image, env, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(env.python))
    assert find_interpreter(None) == env.python
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "other"))
    assert find_interpreter(None) == tmp_path / "other/bin/python"

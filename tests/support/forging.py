"""A tiny vLLM and plugin in a real environment, for `forge install` and `forge restore`."""

import json
import os

import pytest

from forge_transforms.hpu import TARGET
from tests.support.images import NEVER, make_venv
from tests.support.trees import tidy
from tests.support.wheels import FILES, ONLY, SITE, forge, make_wheel

_EXAMPLE = TARGET.transform("plugin-lora").example
BOTH = (*ONLY, "--only", "plugin-lora")
VLLM = {
    **FILES,
    "vllm/lora/utils.py": b"_all_lora_classes = ()\n",
    "vllm/cli.py": b"import sys\n\n\ndef main():\n    print(sys.executable)\n",
}
PLUGIN = {"vllm_gaudi/__init__.py": NEVER, _EXAMPLE.path: tidy(_EXAMPLE.before).encode()}
STORE = ".vllm-forge"


def vllm_wheel(folder, files=VLLM, version="0.26.0", requires=("torch==2.11.0",)):
    scripts = b"[console_scripts]\nvllm = vllm.cli:main\n"
    return make_wheel(folder, files, version=version, requires=requires, entry_points=scripts)


def plugin_wheel(folder, files=PLUGIN):
    return make_wheel(folder, files, "vllm_gaudi", requires=[], entry_points=b"\n")


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    """A folder for wheels. Its `index/` is the only package index."""
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_", "CONDA_"))]:
        monkeypatch.delenv(name)
    (tmp_path / "wheels/index").mkdir(parents=True)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "wheels/index"))
    monkeypatch.setenv("FORGE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "wheels"


@pytest.fixture
def bare(tmp_path, wheels):
    return make_venv(tmp_path / "my venv").add_habana(wheels)


@pytest.fixture
def env(bare, wheels):
    return bare.add(vllm_wheel(wheels)).add(plugin_wheel(wheels))


def attempt(command, env, *options):
    chosen = () if command == "restore" or "--only" in options else BOTH
    return forge(command, "--python", env.python, *chosen, *options)


def install(env, *options):
    result = attempt("install", env, *options)
    assert result.exit_code == 0, result.output
    return result


def restore(env, *options):
    result = attempt("restore", env, *options)
    assert result.exit_code == 0, result.output
    return result


def changes(result):
    return {it["name"]: (it["old"], it["new"]) for it in json.loads(result.stdout)["changes"]}


def is_forged(site, path=SITE):
    return b"Modified by forge" in (site / path).read_bytes()


def plugin_is_forged(site):
    return is_forged(site, _EXAMPLE.path)

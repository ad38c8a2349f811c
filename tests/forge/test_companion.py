"""Building a plugin beside vLLM, and the pairing check."""

import json
import os
import re

import pytest

from forge_transforms.hpu import TARGET
from tests.support.trees import tidy
from tests.support.wheels import (
    FILES,
    ONLY,
    assert_refused,
    checkout_files,
    commit_all,
    contents,
    dist_info,
    forge,
    git,
    make_site,
    make_wheel,
    members,
    write_files,
)

EXAMPLE = TARGET.transform("plugin-lora").example
BOTH = (*ONLY, "--only", "plugin-lora")
VLLM = {
    **FILES,
    "vllm/lora/utils.py": b"_all_lora_classes = ()\n",
    "vllm/names.py": b"from .loose.module import *\nif TYPE_CHECKING:\n    from x import Hint\n",
    "vllm/lazy.py": b"def __getattr__(name):\n    return {'LATE': 1}[name]\n",
}
PLUGIN = {
    "vllm_gaudi/__init__.py": b"def register():\n    from .models import load\n    load()\n",
    "vllm_gaudi/models.py": b"def load():\n    import vllm_gaudi.loaded\n",
    "vllm_gaudi/loaded.py": b"",
    "pytest_compat.py": b"",
    EXAMPLE.path: tidy(EXAMPLE.before).encode(),
}
FIELDS = {"name": "vllm_gaudi", "requires": [], "entry_points": b"[g]\nhpu = vllm_gaudi:register\n"}


@pytest.fixture
def run(tmp_path):
    def run(command, *options, files=None):
        plugin = make_wheel(tmp_path, PLUGIN | (files or {}), **FIELDS)
        return forge(command, "--source", make_wheel(tmp_path, VLLM), "--plugin", plugin, *options)

    return run


def test_the_companion_requires_exactly_the_forged_vllm(run, out):
    assert run("build", "--out", out, *BOTH).exit_code == 0
    main, companion = (out / f"{n}-0.26.0+gaudi-py3-none-any.whl" for n in ("vllm", "vllm_gaudi"))
    assert "Requires-Dist: vllm==0.26.0+gaudi\n\n" in dist_info(companion, "METADATA")
    assert "pytest_compat.py" in contents(companion)
    assert "vllm/_forge/plugin/lora/wrappers.py" in contents(main)
    build = json.loads(dist_info(main, "forge.json"))["build"]
    assert json.loads(dist_info(companion, "forge.json"))["companion_of"] == build
    assert f"+++ b/{EXAMPLE.path}" in run("diff", *BOTH).stdout

    again = out / "again"
    forge("build", "--source", main, "--plugin", companion, "--out", again, *BOTH)
    for wheel in (main, companion):
        assert (again / wheel.name).read_bytes() == wheel.read_bytes()


def test_both_wheels_or_neither(run, out, monkeypatch):
    def fail_on_companion(descriptor):
        if any(out.glob(".vllm_gaudi*")):
            raise OSError("the disk is gone")

    monkeypatch.setattr(os, "fsync", fail_on_companion)
    assert_refused(run("build", "--out", out, *BOTH), "the disk is gone")
    assert not out.exists()


def test_drift_in_the_plugin_stops_both(run, out):
    result = run("build", "--out", out, *BOTH, files={EXAMPLE.path: b""})
    assert result.exit_code == 1
    assert "--skip plugin-lora, or --no-plugin" in result.stderr
    assert not out.exists()


def test_an_installed_plugin_is_picked_up_only_without_source(tmp_path):
    make_site(tmp_path / "active", members(VLLM))
    site = make_site(tmp_path / "active", members(PLUGIN, **FIELDS))
    assert "plugin-lora" in forge("check", *BOTH).stdout
    assert "plugin-lora" in forge("check", "--source", site, "--plugin", site, *BOTH).stdout
    assert "plugin-lora" not in forge("check", "--no-plugin", *ONLY).stdout
    assert "plugin-lora" not in forge("check", "--source", site, *ONLY).stdout
    (site / "vllm_gaudi/models.py").unlink()
    assert_refused(forge("check", *BOTH), "vllm_gaudi/models.py", "--no-plugin")


def test_skipping_a_required_transform_names_the_other(run):
    assert_refused(run("check", "--skip", "layer-refs"), "plugin-layer-refs requires layer-refs")


@pytest.mark.parametrize(
    ("line", "missing"),
    [
        ("import vllm.gone", "vllm.gone"),
        ("from vllm.gone import name", "vllm.gone"),
        ("from vllm.memory import release, gone", "vllm.memory.gone"),
        ("from vllm.names import Hint", "vllm.names.Hint"),
        ("from vllm.lazy import gone", "vllm.lazy.gone"),
        ("from vllm import loose, memory", None),
        ("from vllm.names import VALUE", None),
        ("from vllm.lazy import LATE", None),
        ("try:\n    import vllm.gone\nexcept ImportError:\n    pass", None),
    ],
)
def test_what_counts_as_missing(run, line, missing):
    result = run("check", "--json", *BOTH, files={"vllm_gaudi/loaded.py": line.encode()})
    found = json.loads(result.stdout)["sources"][0]["mismatches"]
    assert [mismatch["missing"] for mismatch in found] == ([missing] if missing else [])
    assert result.exit_code == bool(missing)


@pytest.mark.parametrize("module", ["loaded", "on_demand", "v1/spec_decode/on_demand"])
def test_a_mismatch_stops_the_build_in_any_feature_that_is_not_refused(run, out, module):
    files = {f"vllm_gaudi/{module}.py": b"\nimport vllm.gone"}
    result = run("build", "--out", out, *BOTH, files=files)
    assert result.exit_code == 1
    assert f"vllm.gone (vllm_gaudi/{module}.py:2)" in result.stderr
    for way_on in ("forge port", "--with", "docs/porting.md", "--no-plugin"):
        assert way_on in result.stderr
    assert not out.exists()


@pytest.mark.parametrize(
    ("plugin", "vllm", "advised"),
    [
        ("0.26.0", "0.27.0", "--source 0.26.0"),
        ("0.19.1.post1", "0.27.0", "--source 0.19.1"),
        ("0.26.0", "0.26.0.dev5", "--source 0.26.0"),
        ("0.27.0rc0", "0.27.0", "such as 0.26.0"),
        ("0.27.0rc0", "0.28.0", "such as 0.26.0"),
        ("0.26.1.dev5+g1a2b3c", "0.27.0", "such as 0.26.0"),
        ("0.27.0.post1", "0.27.0+empty", "such as 0.26.0"),
        ("0.26.0", "0.26.0", None),
    ],
)
def test_advice_names_only_a_release_that_can_fit(tmp_path, plugin, vllm, advised):
    files = PLUGIN | {"vllm_gaudi/loaded.py": b"import vllm.gone"}
    source = make_wheel(tmp_path, VLLM, version=vllm)
    plugin = make_wheel(tmp_path, files, version=plugin, **FIELDS)
    advice = forge("check", "--source", source, "--plugin", plugin, *BOTH).stdout.splitlines()[-1]
    assert "--no-plugin" in advice
    assert re.findall(r"(?:--source|such as) [\d.]*\d", advice) == ([advised] if advised else [])


def test_wheels_of_another_build_in_the_folder_are_named(run, tmp_path, out):
    write_files(out, {"vllm_extras-1.0-py3-none-any.whl": ""})
    assert ".whl" not in run("build", "--out", out, *BOTH).stderr
    alone = ["build", "--source", make_wheel(tmp_path, VLLM), "--out", out, *ONLY]

    def named(*options):
        return re.findall(r"/(\w+-[^/]+)-py3-none-any.whl", forge(*alone, *options).stderr)

    assert named() == ["vllm_gaudi-0.26.0+gaudi"]
    assert named("--local-version", "b") == ["vllm-0.26.0+gaudi", "vllm_gaudi-0.26.0+gaudi"]
    assert len([*out.glob("*.whl")]) == 4


def test_each_checkout_keeps_its_own_version(tmp_path, monkeypatch):
    main = write_files(tmp_path / "main", checkout_files(VLLM))
    project = '[project]\nname = "vllm_gaudi"\ndynamic = ["version"]\n'
    plugin = write_files(
        tmp_path / "plugin", PLUGIN | {"pyproject.toml": project, "requirements.txt": ""}
    )
    commit_all(plugin)
    check = ["check", "--source", main, "--plugin", plugin, "--json", *BOTH]

    def versions():
        (plan,) = json.loads(forge(*check).stdout)["sources"]
        return [part["source_version"] for part in plan["distributions"]]

    assert_refused(forge(*check), "SETUPTOOLS_SCM_PRETEND_VERSION_FOR_VLLM_GAUDI=")
    monkeypatch.setenv("SETUPTOOLS_SCM_PRETEND_VERSION", "0.25.1")
    assert versions() == ["0.25.1", "0.25.1"]
    git(plugin, "tag", "v0.24.0")
    assert versions() == ["0.25.1", "0.24.0"]
    monkeypatch.setenv("SETUPTOOLS_SCM_PRETEND_VERSION_FOR_VLLM", "0.27.0")
    monkeypatch.setenv("SETUPTOOLS_SCM_PRETEND_VERSION_FOR_VLLM_GAUDI", "0.28.0")
    assert versions() == ["0.27.0", "0.28.0"]


BASES = b"""
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

def work(a, b=1, *, c=2): ...
def use(worker): worker.step(1, urgent=True)

@dataclass
class Record:
    a: int
    b: list = field(default_factory=list)

class Worker(ABC):
    def __init__(self, config): ...
    @abstractmethod
    def start(self): ...
    def step(self, batch, urgent=False, unused=None): ...
"""


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        ("work(1, c=3), Record(a=1), work(*anything)", None),
        ("work()", "missing a required argument: 'a'"),
        ("def f(): Record(1, c=2)", "unexpected keyword argument 'c'"),
        ("Record(c=2, d=3)", "argument: 'a'; got an unexpected keyword argument 'c', 'd'"),
        ("try: work(1, d=2)\nexcept TypeError: pass", None),
        ("class W(Worker): ...", "W does not implement"),
        ("class W(Worker):\n start = print\n def __init__(self): super().__init__()", "'config'"),
        ("class W(Worker):\n start = print\n def step(self, items, urgent=False): ...", None),
        ("class W(Worker):\n start = print\n def step(self, batch): ...", "'urgent'"),
        ("class W(Worker):\n def start(self, now): ...", "takes (), and the plugin's override"),
    ],
)
def test_calls_overrides_and_abstract_methods_must_fit(tmp_path, code, problem):
    loaded = f"from vllm.bases import Record, Worker, work\n{code}\n".encode()
    plugin = make_wheel(tmp_path, PLUGIN | {"vllm_gaudi/loaded.py": loaded}, **FIELDS)
    source = make_wheel(tmp_path, VLLM | {"vllm/bases.py": BASES})
    result = forge("check", "--source", source, "--plugin", plugin, *BOTH)
    assert result.exit_code == bool(problem), result.output
    assert (problem or "") in " ".join(result.stdout.split())

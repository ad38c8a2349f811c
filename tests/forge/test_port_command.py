"""`forge port` lists the work that a release makes."""

import json

import pytest

from forge_transforms.hpu.rules.tables import tomllib
from tests.support.pairs import LATER, OWN, VLLM, plugin_wheel, vllm_wheel
from tests.support.trees import tidy
from tests.support.wheels import ONLY, assert_refused, forge

BASE = tidy(VLLM["vllm/workers/base.py"])
CHANGED = "list(weights)", "sorted(weights)"
BROKEN = "def hook(self, x)", "def hook(self, x, y)"
MOVED = {"workers/base": "", "workers/common": BASE.replace("class Base", "class Common")}


@pytest.fixture
def run(tmp_path):
    def run(command, *options, edits=(), version=LATER, **files):
        source, own = (
            vllm_wheel(tmp_path, version, *edits, **files),
            vllm_wheel(tmp_path / "o", OWN),
        )
        pair = "--source", source, "--plugin", plugin_wheel(tmp_path), "--carry-from", own
        return forge(command, *pair, *ONLY, *options)

    return run


def tasks(result):
    return json.loads(result.stdout)["tasks"]


def test_the_work_comes_in_order_with_both_sources(run):
    result = run("port", edits=(*CHANGED, *BROKEN), **MOVED)
    assert result.exit_code == 1
    lines = [line.strip() for line in result.stdout.splitlines()]
    assert [line for line in lines if line[:1].isdigit()][:3] == [
        "1. moved: vllm.workers.base.Base",
        "2. broken: vllm.layers.Norm.hook",
        "3. changed: vllm.layers.load",
    ]
    for line in ("+class Common:", "+def hook(self, x, y):", "+    return sorted(weights)"):
        assert line in lines
    for line in ("touches: the core", "def hook(self, x): ...", "def fast_load(weights):"):
        assert line in lines


def test_a_name_that_has_only_moved_gets_a_row(run):
    row = tomllib.loads(tasks(run("port", "--json", **MOVED))[0]["rows"])
    assert row == {"vllm.workers.base": {"Base": ["vllm.workers.common.Common"]}}


def test_a_namesake_with_other_code_gets_none(run):
    files = MOVED | {"workers/common": "class Base:\n    colour = paint(mix(red, green, blue))\n"}
    first, *_ = tasks(run("port", "--json", **files))
    assert (first["kind"], first["moves"]) == ("broken", {})


def test_a_private_verdict_ends_the_work(run, tmp_path):
    (task,) = tasks(run("port", "--json", edits=CHANGED))
    (row,) = tomllib.loads(task["rows"])["verdicts"]
    (name,), (form,) = row["on"], row["forms"]
    (tmp_path / "judged.py").write_text(
        "from forge import Transform\n"
        f"def rewrite(context): context.judge({name!r}, {form!r}, 'They come sorted.')\n"
        "TRANSFORM = Transform(id='judged', summary='', files=('vllm_gaudi/*',), rewrite=rewrite)\n"
    )
    own = "--with", tmp_path / "judged.py", "--only", "judged"
    assert "nothing is left to port" in run("port", *own, edits=CHANGED).stdout
    assert run("check", *own, edits=CHANGED).exit_code == 0
    assert run("check", *own, edits=("list(weights)", "set(weights)")).exit_code == 1


def test_a_baseline_is_of_the_own_release(run):
    baseline = tomllib.loads(run("port", "--baseline", version=OWN).stdout)
    assert {"FastNorm.forward_oot", "layers.load"} <= baseline["forms"].keys()
    assert_refused(run("port", "--baseline"), f"own release, {OWN}")


def test_it_needs_a_plugin_and_a_real_release(run, wheel):
    assert_refused(forge("port", "--source", wheel, *ONLY), "--plugin")
    assert_refused(run("port", "--since", "yesterday", edits=CHANGED), "yesterday")

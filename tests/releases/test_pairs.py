"""Intel's real plugin against real releases."""

import json
import os
from pathlib import Path

import pytest

from forge_transforms.hpu.rules.releases import DEFAULT, NEWEST, PROVEN
from tests.support.environments import stock_plugin
from tests.support.releases import forge
from tests.support.wheels import contents

VARIABLE = "FORGE_TEST_OLDER_PLUGIN_WHEELS"
_UP_TO_24 = {
    "plugin-decode-step",
    *("plugin-eagle", "plugin-hybrid-drafts", "plugin-images", "plugin-lora-layers"),
    *("plugin-minimax-calls", "plugin-offloading", "plugin-older-transformers"),
    *("plugin-packed-weights", "plugin-reloading", "plugin-model-kinds"),
}
_UP_TO_21 = _UP_TO_24 | {"plugin-mla-context"}
_UP_TO_19 = _UP_TO_21 | {"plugin-lora", "plugin-minimax", "plugin-retire-patches"}
_ONLY_17 = {
    "plugin-decode-buckets",
    "plugin-hybrid-states",
    "plugin-qwen-text",
    "plugin-short-context",
}
UNLIKE_THE_NEWEST = {
    "0.17.1": _UP_TO_19 | _ONLY_17,
    "0.19.1": _UP_TO_19 | {"port-moves"},
    "0.21.0": _UP_TO_21 | {"port-moves"},
    "0.24.0": _UP_TO_24,
}


def test_without_its_ports_a_later_vllm_is_refused(tmp_path):
    out, skip = tmp_path / "out", "--skip=port-sampler"
    result = forge("build", "--source", NEWEST, "--plugin", stock_plugin(), "--out", out, skip)
    assert result.returncode == 1
    assert "vllm.v1.sample.sampler" in result.stderr
    assert "pass --source 0.26.0" in result.stderr
    assert not out.exists()


def test_the_summary_of_both_fits_a_screen(tmp_path):
    result = forge("build", "--source", "0.26.0", "--plugin", stock_plugin(), cwd=tmp_path)
    assert len(result.stdout.splitlines()) <= 24
    assert "Feature: simple KV offloading" in result.stdout


@pytest.mark.plugin
@pytest.mark.parametrize("version", [tag for tag in PROVEN if tag != DEFAULT])
def test_older_tags_build_against_their_own_vllm(tmp_path, version):
    wheels = map(Path, os.environ.get(VARIABLE, "").split(os.pathsep))
    plugin = next((wheel for wheel in wheels if f"-{version}-" in wheel.name), None)
    if plugin is None:
        pytest.skip(f"set {VARIABLE} to wheels of the plugin's tags, v{version} among them")
    result = forge("build", "--source", version, "--plugin", plugin, "--out", tmp_path, "--json")
    report = json.loads(result.stdout)
    statuses = {it["id"]: it["status"] for it in report["distributions"][1]["transforms"]}
    others = {
        id for id, it in statuses.items() if it != ("applied" if "plugin-" in id else "not-needed")
    }
    assert others == UNLIKE_THE_NEWEST.get(version, set())
    patches = contents(report["wheels"][1]).get("vllm_gaudi/patches.py", b"")
    assert b"load_general_plugins =" not in patches or "plugin-retire-patches" in others

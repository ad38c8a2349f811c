"""Intel's real plugin against real releases."""

import json
import os
from pathlib import Path

import pytest

from tests.support.environments import stock_plugin
from tests.support.releases import forge
from tests.support.wheels import contents

VARIABLE = "FORGE_TEST_OLDER_PLUGIN_WHEELS"


def test_without_its_ports_a_later_vllm_is_refused(tmp_path):
    out, skip = tmp_path / "out", "--skip=port-sampler"
    result = forge("build", "--source", "0.35.0", "--plugin", stock_plugin(), "--out", out, skip)
    assert result.returncode == 1
    assert "vllm.v1.sample.rejection_sampler" in result.stderr
    assert "pass --source 0.26.0" in result.stderr
    assert not out.exists()


def test_the_summary_of_both_fits_a_screen(tmp_path):
    result = forge("build", "--source", "0.26.0", "--plugin", stock_plugin(), cwd=tmp_path)
    assert len(result.stdout.splitlines()) <= 24
    assert "Feature: simple KV offloading" in result.stdout


@pytest.mark.plugin
@pytest.mark.parametrize("version", ["0.21.0", "0.24.0"])
def test_older_tags_build_against_their_own_vllm(tmp_path, version):
    wheels = map(Path, os.environ.get(VARIABLE, "").split(os.pathsep))
    plugin = next((wheel for wheel in wheels if f"-{version}-" in wheel.name), None)
    if plugin is None:
        pytest.skip(f"set {VARIABLE} to wheels of the plugin's tags v0.21.0 and v0.24.0")
    result = forge("build", "--source", version, "--plugin", plugin, "--out", tmp_path, "--json")
    report = json.loads(result.stdout)
    statuses = {it["id"]: it["status"] for it in report["distributions"][1]["transforms"]}
    assert {id for id, status in statuses.items() if status != "applied"} == {
        id for id in statuses if id.startswith("port-")
    }
    assert b"load_general_plugins =" not in contents(report["wheels"][1])["vllm_gaudi/patches.py"]

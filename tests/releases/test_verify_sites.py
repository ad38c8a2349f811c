"""A probe fails when one site that its transform rewrites is back as it was, whichever kind."""

import json
import os
import zipfile

import pytest

from forge_transforms.hpu.verify.interpreter import Interpreter
from forge_transforms.hpu.verify.probing import find_probes
from tests.support.environments import install, stock_plugin
from tests.support.releases import forged, wheel
from tests.support.sites import EARLY_PLUGIN_SITES, PLUGIN_SITES, SITES
from tests.support.verifying import FAULTS, simulate_script

# These would show that the case is wrong, not that the probe is right.
ACCIDENTS = ("NameError", "SyntaxError", "IndentationError", "ImportError", "ModuleNotFound")
STEPS = {step.rpartition(".")[2]: step for probe in find_probes() for step in probe.steps}


def stock_text(archive, path):
    """What forge ships has none."""
    return archive.read(path).decode() if path in archive.namelist() else ""


def expect_each_is_noticed(env, stock_wheel, sites, folder):
    cases = {}
    with zipfile.ZipFile(stock_wheel) as stock:
        for site in sites:
            path = env.site_packages / site.file
            text = site.spoil(stock_text(stock, site.file), path.read_text())
            assert text != path.read_text(), site
            cases[repr(site)] = str(path), text, STEPS[site.step]
    (folder / "cases").write_text(json.dumps(cases))

    outcomes = simulate_script(env, "put_back.py", folder / "cases")
    for name, outcome in outcomes.items():
        print(name, outcome.get("result"), outcome.get("detail"), sep="\n    ")
    noticed = [
        name
        for name, outcome in outcomes.items()
        if outcome.get("result") == "failed" and not outcome["detail"].startswith(ACCIDENTS)
    ]
    assert noticed == list(cases)


@pytest.mark.parametrize("version", SITES)
def test_each_kind_of_site_in_vllm(version, tmp_path):
    if version not in FAULTS and not os.environ.get("FORGE_TEST_OLD_SITES"):
        pytest.skip("set FORGE_TEST_OLD_SITES=1 to make an environment for this release too")
    env = install(tmp_path / "env", forged(version))
    expect_each_is_noticed(env, wheel(version), SITES[version], tmp_path)


@pytest.fixture
def with_plugin(tmp_path):
    vllm = forged("0.26.0", "--plugin", str(stock_plugin()))
    return install(tmp_path / "env", vllm, *vllm.parent.glob("vllm_gaudi-*.whl"))


def test_each_kind_of_site_in_the_plugin(with_plugin, tmp_path):
    expect_each_is_noticed(with_plugin, stock_plugin(), PLUGIN_SITES, tmp_path)


@pytest.mark.parametrize("site", EARLY_PLUGIN_SITES, ids=lambda site: site.where.split()[-1])
def test_each_loader_of_the_plugin(with_plugin, site):
    path = with_plugin.site_packages / site.file
    with zipfile.ZipFile(stock_plugin()) as stock:
        path.write_text(site.spoil(stock.read(site.file).decode(), path.read_text()))
    step = STEPS[site.step]
    check = Interpreter(with_plugin.python, simulate=True).run("_runner", step).check(step)
    assert check.result == "failed"
    assert "stays in memory" in check.detail

"""Intel's real plugin, ported to later releases: what the build makes of it."""

import json

import pytest

from forge_transforms.hpu import TARGET
from forge_transforms.hpu.rules.releases import NEWEST
from forge_transforms.hpu.verify.interpreter import Interpreter
from forge_transforms.hpu.verify.probing import find_probes, run_probes
from tests.support.environments import environment, stock_plugin
from tests.support.releases import LATER, NotBuilt, forge, forged
from tests.support.wheels import contents

PORTS = [transform.id for transform in TARGET.transforms if transform.id.startswith("port-")]


def check(version, *options):
    result = forge("check", "--source", version, "--plugin", stock_plugin(), "--json", *options)
    return result.returncode, result.stdout


def wheels(version, *options):
    vllm = forged(version, "--plugin", stock_plugin(), *options)
    return vllm, next(vllm.parent.glob("vllm_gaudi-*.whl"))


def statuses(wheel):
    [manifest] = [data for path, data in contents(wheel).items() if path.endswith("/forge.json")]
    return {entry["id"]: entry["status"] for entry in json.loads(manifest)["transforms"]}


def test_the_plugins_own_release_gains_no_port():
    vllm, plugin = wheels("0.26.0")
    assert {statuses(plugin)[id] for id in PORTS} == {"not-needed"}
    assert not contents(plugin, "vllm_gaudi/_carried/")
    assert not contents(vllm, "vllm/_forge/plugin/refusals/unported")


@pytest.mark.parametrize("version", LATER)
def test_each_later_release_builds(version):
    status, report = check(version)
    assert status == 0, report


def test_two_builds_and_a_second_forging_give_the_same_bytes(tmp_path):
    vllm, plugin = wheels(NEWEST)
    assert {statuses(plugin)[id] for id in PORTS} == {"applied"}
    for name, (source, companion) in {"a": (NEWEST, stock_plugin()), "b": (vllm, plugin)}.items():
        result = forge("build", "--source", source, "--plugin", companion, "--out", tmp_path / name)
        assert result.returncode == 0, result.stderr
        assert len(result.stdout.splitlines()) <= 24
        for wheel in (vllm, plugin):
            assert (tmp_path / name / wheel.name).read_bytes() == wheel.read_bytes()


@pytest.mark.parametrize("id", PORTS)
@pytest.mark.every_release
def test_leaving_a_port_out_fails_the_gate_or_its_probe(id):
    dependants = ["--skip=port-eight-bits", "--skip=port-mxfp4"] if id == "port-features" else []
    try:
        env = environment(*wheels(NEWEST, "--skip", id, *dependants))
    except NotBuilt as stopped:
        if stopped.args[0] == 1:
            return
        raise
    probes = [probe for probe in find_probes() if probe.id == id]
    _, checks = run_probes(Interpreter(env.python, simulate=True), probes, {})
    assert [it.result for it in checks if it.name == id] == ["failed"]


def test_vllms_deleted_sampler_is_never_left_to_sample():
    skipped = ["plugin-sampler", "plugin-fast-sampler", "plugin-prompt-logprobs", "plugin-drafts"]
    status, report = check(NEWEST, *(f"--skip={id}" for id in skipped))
    assert status == 1
    assert "vllm.v1.sample.rejection_sampler" in report

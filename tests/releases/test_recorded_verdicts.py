"""The tables of verdicts and the baseline, against the real releases."""

import json
from functools import cache

import pytest

from forge.pairing import changes
from forge_transforms.hpu import TARGET
from forge_transforms.hpu.rules.folders import FOLDERS
from forge_transforms.hpu.rules.releases import DEFAULT, NEWEST
from forge_transforms.hpu.rules.tables import read_table
from tests.support.environments import stock_plugin
from tests.support.releases import LATER, forge
from tests.support.upstream_edits import whole_plan

TABLES = [path for folder in FOLDERS for path in folder.glob("verdicts.toml")]
ROWS = [row for path in TABLES for row in read_table(path)["verdicts"]]


def port(version, *options):
    result = forge("port", "--source", version, "--plugin", stock_plugin(), "--json", *options)
    return json.loads(result.stdout)


@pytest.mark.every_release
def test_the_baseline_is_what_the_command_prints():
    assert port(DEFAULT, "--baseline") == vars(TARGET.companion.baselines[DEFAULT])


@cache
def changes_in(version, *skip):
    pairing = whole_plan(version, lambda tree: {}, skip).pairing
    found = changes.changed(
        changes.duties(pairing.pair), pairing.companion.baselines[DEFAULT].forms
    )
    return {(duty.key, duty.form or "gone") for duty in found}


@pytest.mark.parametrize("version", LATER)
def test_each_verdict_is_on_a_change_that_its_release_has(version):
    """Some are on code that `plugin-decode-step` deletes, for a build that skips it."""
    for row in ROWS:
        for form in (form for form, since in row.get("forms", {}).items() if since == version):
            judged = {(name, form) for name in row["on"]}
            plans = (changes_in(version, *skip) for skip in ((), ["plugin-decode-step"]))
            assert any(judged & it for it in plans), (row, form)


def test_without_its_ports_the_newest_release_shows_its_breaks():
    ports = "port-lora-embeddings", "port-moves", "port-scheduler", "port-signatures"
    report = port(NEWEST, *(f"--skip={id}" for id in ports))
    tasks = {(it["kind"], it["name"].rpartition(".")[2]): it for it in report["tasks"]}
    assert report["since"] == LATER[-2]
    assert (
        "fp8.block_base.Fp8BlockLinearKernel" in tasks["moved", "BlockScaledMMLinearKernel"]["rows"]
    )
    assert "evict_blocks" in tasks["broken", "_update_requests_with_invalid_blocks"]["plugin"]
    said = json.dumps(report["tasks"])
    assert "does not take its parameter 'moe_sparsity_config'" in said
    (lora,) = (it for it in report["tasks"] if it["name"].endswith("EmbeddingWithLoRA.forward"))
    assert ("org_vocab_size" in lora["before"], "org_vocab_size" in lora["after"]) == (False, True)
    assert lora["features"] == ["LoRA"]

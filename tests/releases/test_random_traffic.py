"""Random traffic over Intel's real plugin, simulated, on the oldest and the newest pair.

FORGE_TEST_TRAFFIC_SEED and FORGE_TEST_TRAFFIC_COUNT change the seed, and each engine's requests.
"""

import json
import linecache
import os
import re
import tempfile
import zipfile
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest

from forge_transforms.hpu.verify.serving.engines import ENGINES
from tests.support.environments import stock_plugin
from tests.support.gaudi_operators import unknown
from tests.support.releases import LATER, wheel
from tests.support.traffic import VERSION, pair, send

FIRST_WAVES, ALL_WAVES = 40, 100  # requests for each engine, without and with --every-release
MORE_ON_THE_OLDEST = {"async": 400, "sync": 200, "ngram": 300, "lora": 200}
# A warm-up takes a minute, and `verify --serving` has sent a compiled engine traffic on both pairs.
# Sleep and reloading happen before the traffic.
SLOW = dict.fromkeys(
    ["compiled", "compiled-defaults", "sleeping", "reloaded"], pytest.mark.every_release
)
SERVING = sorted(ENGINES.keys() - {"prompt-embeds"})
COUNTING = "tests.releases.scripts.counted_traffic"
# The shipped modules that import torch, and run no operator of their own in this traffic.
COUNTED_IN_TEST_SHIPPED_OPERATORS = {
    *("oink", "plugin/sampling/runner", "plugin/sampling/warm_up", "plugin/windows/bounds"),
    *("sampling/buffers", "sampling/logit_bias", "sampling/state_tables"),
    *("plugin/caps/scores", "plugin/experts/routing", "plugin/sinks/decodes"),
}
ONLY_HOST_TENSORS_COPIES_OR_VIEWS = {
    *("plugin/batching/merged_prefill", "plugin/sampling/seeds", "plugin/sampling/steps"),
    *("plugin/lora/rows", "plugin/pooling/runner", "sampling/shapes", "expert_bias"),
    *("plugin/hybrid/qwen_text", "plugin/hybrid/states", "plugin/quantization/mxfp4"),
    *("plugin/images/positions", "plugin/quantization/cache", "plugin/quantization/repacking"),
    *("plugin/offloading/staging", "plugin/reloading/weights"),
}
NO_ARITHMETIC = {
    *("compiling", "lora", "memory", "streams", "plugin/caches", "plugin/configs", "plugin/parts"),
    *("plugin/runner", "plugin/step", "plugin/health/worker", "plugin/warm_up/guards"),
    *("plugin/sampling/custom", "plugin/layers/checks", "unused_norms"),
    *("plugin/offloading/transfers", "plugin/passes", "plugin/quantization/packed_config"),
    *("plugin/requests", "plugin/sampling/settings"),
}


@cache
def counted(version, *arguments):
    """The exit status, the report, and each operator that ran: its caller, its name, its type."""
    with tempfile.NamedTemporaryFile("r") as file:
        status, report = send(pair("forged", version), file.name, *arguments, program=COUNTING)
        return status, report, {tuple(it) for line in file for it in json.loads(line)}


def sent(version, engine, seed, count):
    return counted(version, engine, "--seed", seed, "--count", count)


def traffic(version, engine, config):
    count = FIRST_WAVES
    if config.getoption("every_release"):
        count = MORE_ON_THE_OLDEST.get(engine, ALL_WAVES) if version == VERSION else ALL_WAVES
    count = int(os.environ.get("FORGE_TEST_TRAFFIC_COUNT", count))
    return version, engine, os.environ.get("FORGE_TEST_TRAFFIC_SEED", "0"), count


@pytest.mark.parametrize("engine", [pytest.param(it, marks=SLOW.get(it, ())) for it in SERVING])
@pytest.mark.parametrize("version", [VERSION, LATER[-1]])
def test_each_answer_is_right(version, engine, pytestconfig):
    *_, seed, count = asked = traffic(version, engine, pytestconfig)
    status, report, _ = sent(*asked)
    options = f"--release {version} --seed {seed} --count {count}"
    assert status == 0, f"To repeat: python -m tests.support.traffic {engine} {options}\n{report}"
    assert int(re.search(r"(\d+) requests", report)[1]) >= count


def forges_operators(version, config):
    """By file, those of the lines that the stock wheels do not have."""
    site, found = pair("forged", version).site_packages, defaultdict(set)
    stock = cache(lambda path: stock_lines(version, path))
    runs = [sent(*traffic(version, engine, config)) for engine in {*SERVING} - SLOW.keys()]
    for *_, operators in [*runs, counted(version, "twins")]:
        for caller, *entry in operators:
            file, _, line = caller.rpartition(":")
            if Path(file).is_relative_to(site):
                path = str(Path(file).relative_to(site))
                if linecache.getline(file, int(line)).strip() not in stock(path):
                    found[path].add(tuple(entry))
    return found


def stock_lines(version, path):
    file = zipfile.Path(wheel(version) if path.startswith("vllm/") else stock_plugin(), path)
    return {*map(str.strip, file.read_text("utf-8").splitlines())} if file.exists() else set()


@pytest.mark.parametrize("version", [VERSION, LATER[-1]])
def test_gaudi_has_each_operator_that_forges_code_ran(version, pytestconfig):
    found = forges_operators(version, pytestconfig)
    assert {path: unknown(entries) for path, entries in found.items() if unknown(entries)} == {}

    site = pair("forged", version).site_packages
    shipped = [it for it in site.glob("vllm/_forge/**/*.py") if "import torch" in it.read_text()]
    unseen = {str(it.relative_to(site)) for it in shipped} - found.keys()
    excused = COUNTED_IN_TEST_SHIPPED_OPERATORS | ONLY_HOST_TENSORS_COPIES_OR_VIEWS | NO_ARITHMETIC
    assert sorted(unseen - {f"vllm/_forge/{name}.py" for name in excused}) == []

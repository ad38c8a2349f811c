"""Random traffic over Intel's real plugin, simulated, on the oldest and the newest pair.

FORGE_TEST_TRAFFIC_SEED and FORGE_TEST_TRAFFIC_COUNT change the seed, and each engine's requests.
"""

import os
import re

import pytest

from forge_transforms.hpu.verify.serving.engines import ENGINES
from tests.support.releases import LATER
from tests.support.traffic import VERSION, pair, send

FIRST_WAVES, ALL_WAVES = 40, 100  # requests for each engine, without and with --every-release
MORE_ON_THE_OLDEST = {"async": 400, "sync": 200, "ngram": 300, "lora": 200}
# A warm-up takes a minute, and `verify --serving` has sent a compiled engine traffic on both pairs.
SLOW = dict.fromkeys(["compiled", "compiled-defaults"], pytest.mark.every_release)
SERVING = sorted(ENGINES.keys() - {"prompt-embeds"})


@pytest.mark.parametrize("engine", [pytest.param(it, marks=SLOW.get(it, ())) for it in SERVING])
@pytest.mark.parametrize("version", [VERSION, LATER[-1]])
def test_each_answer_is_right(version, engine, pytestconfig):
    count = FIRST_WAVES
    if pytestconfig.getoption("every_release"):
        count = MORE_ON_THE_OLDEST.get(engine, ALL_WAVES) if version == VERSION else ALL_WAVES
    count = int(os.environ.get("FORGE_TEST_TRAFFIC_COUNT", count))
    seed = os.environ.get("FORGE_TEST_TRAFFIC_SEED", "0")
    status, report = send(pair("forged", version), engine, "--seed", seed, "--count", count)
    options = f"--release {version} --seed {seed} --count {count}"
    assert status == 0, f"To repeat: python -m tests.support.traffic {engine} {options}\n{report}"
    assert int(re.search(r"(\d+) requests", report)[1]) >= count

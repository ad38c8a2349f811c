"""The adapter for the scheduler's contract, against vLLM's real scheduler. It needs no plugin."""

import tempfile
from functools import cache
from pathlib import Path

import pytest

from forge_transforms.hpu import TARGET
from forge_transforms.hpu.rules.releases import DEFAULT, NEWEST, OLDEST
from tests.support.environments import environment
from tests.support.releases import forged
from tests.support.verifying import simulate_script

LAYERS, REQUESTS = 4, 24
pytestmark = [
    pytest.mark.parametrize("scheduling", ["sync", "async"]),
    pytest.mark.parametrize("groups", [1, 2]),
    pytest.mark.parametrize("version", [OLDEST, DEFAULT, NEWEST]),
]


@cache
def served(version):
    with tempfile.TemporaryDirectory() as scratch:
        for path, source in TARGET.runtime_files(["plugin.porting.adapter"]).items():
            Path(scratch, path).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, path).write_bytes(source)
        return simulate_script(
            environment(forged(version)),
            *("adapted_engine.py", Path(scratch, "vllm/_forge"), scratch),
            VLLM_ENABLE_V1_MULTIPROCESSING="0",
        )


def test_every_request_gets_its_own_tokens(version, groups, scheduling):
    result = served(version)[f"{groups} {scheduling}"]
    assert result["right"] == REQUESTS
    assert {"resumed", "sat out", "cache hits"} <= set(result["seen"])
    assert "resumed at once" in result["seen"] or scheduling == "async"


def test_memory_is_shared_by_one_layer_of_each_group(version, groups, scheduling):
    result = served(version)[f"{groups} {scheduling}"]
    assert result["groups"] == groups
    assert result["allocations"] == [[result["blocks"], groups]] * (LAYERS // groups)

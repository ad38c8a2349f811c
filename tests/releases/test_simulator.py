"""The simulator's limits hold wherever a command goes, in an interpreter that has Triton."""

import sys
from importlib.util import find_spec
from pathlib import Path

from tests.support.environments import Environment
from tests.support.verifying import simulate_script


def test_limits_hold_in_a_thread_of_a_spawned_process():
    assert find_spec("triton"), "there is no Triton to hide"
    outcomes = simulate_script(Environment(Path(sys.prefix)), "limits.py")
    assert outcomes.pop("host allocator").startswith("AttributeError")
    assert outcomes.pop("triton").startswith("ModuleNotFoundError")
    assert outcomes.pop("race").startswith("MissingWaitError")
    assert outcomes.pop("race between graphs").startswith("MissingWaitError")
    assert outcomes.pop("numpy").startswith("TypeError")
    assert "aot_autograd" in outcomes.pop("lowered")
    assert outcomes == {
        "padded write": [0, 1, 0, 1],
        "experts": [[8], [0]],
        "generator": 7,
        "event": True,
        "allocator": "RuntimeError: Allocator for hpu is not a DeviceAllocator",
        "device": "hpu",
        "cuda": False,
        "pinned": False,
        "static": [2, 2, 2],
        "symbolic": "TypeError: Cannot convert symbols to int",
        "forced static": [2, 2, 2],
    }

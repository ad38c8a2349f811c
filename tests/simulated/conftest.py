"""The tests here run under the simulator's command: see tests/system/test_simulated.py."""

from importlib.util import find_spec

import pytest

IS_SIMULATED = bool(find_spec("forge_hpu") and find_spec("forge_hpu.simulator"))
collect_ignore_glob = [] if IS_SIMULATED else ["test_*.py"]


@pytest.fixture(autouse=True)
def nothing_in_flight():
    import torch

    torch.manual_seed(0)
    yield
    torch.hpu.synchronize()

"""A pytest plugin for running vLLM's own tests over the simulator. Prints those that pass."""

import gc
import json

import pytest

passed = []


def pytest_collection_modifyitems(items):
    for item in items:
        # On stock vLLM the clean-up after each test is itself one of the faults.
        item.add_marker(pytest.mark.skip_global_cleanup)
        if item.path.name == "test_layers.py":  # LoRA's, which skip a platform they don't know
            item.getparent(pytest.Module).own_markers.clear()
    gc.freeze()  # many tests collect garbage, which is slow with all of vLLM in view


def pytest_runtest_logreport(report):
    if report.when == "call" and report.passed:
        passed.append(report.nodeid)


def pytest_unconfigure():
    print("RESULT", json.dumps(passed))

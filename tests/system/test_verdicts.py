"""The cache of the plugin's verdicts keeps passes alone, and only while nothing changes."""

import os
import subprocess
import sys

import pytest

from tests.support.releases import ROOT

CASES = """
import pytest

pytestmark = pytest.mark.plugin

@pytest.fixture
def spoilt():
    yield
    raise RuntimeError

def test_passes(): pass
def test_fails(): assert False
def test_skips(): pytest.skip()
def test_fails_at_the_end(spoilt): pass
"""
ALL_RAN = "1 failed, 2 passed, 1 skipped, 1 error"
ONE_KEPT = "1 failed, 1 passed, 1 skipped, 1 error, 1 cached"


@pytest.fixture
def run(tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\nmarkers = plugin\n")
    (tmp_path / "test_it.py").write_text(CASES)
    (tmp_path / "plugin.whl").write_text("one")
    variables = {"PYTHONPATH": str(ROOT), "FORGE_TEST_PLUGIN_WHEEL": str(tmp_path / "plugin.whl")}

    def summary(*options, **more):
        command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.support.verdicts", *options]
        env = os.environ | variables | more
        ran = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        return ran.stdout.splitlines()[-1].rpartition(" in ")[0]

    assert summary() == ALL_RAN
    return summary


def test_only_a_pass_is_kept_and_only_until_the_cache_is_cleared(run):
    assert run() == ONE_KEPT
    assert run("--cache-clear") == ALL_RAN


def test_another_wheel_test_or_variable_runs_it_again(run, tmp_path):
    (tmp_path / "plugin.whl").write_text("two")
    assert run() == ALL_RAN
    (tmp_path / "test_it.py").write_text(f"{CASES}# edited\n")
    assert run() == ALL_RAN
    assert run(FORGE_TEST_TRAFFIC_SEED="1") == ALL_RAN


def test_a_pass_is_not_kept_if_its_code_was_edited_meanwhile(run, tmp_path):
    editing = f"{CASES}def test_passes(): open(__file__, 'a').write('#')\n"
    for _ in range(2):
        (tmp_path / "test_it.py").write_text(editing)
        assert run() == ALL_RAN

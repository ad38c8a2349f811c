"""Don't run a test of the plugin again that has passed, until something changes that it depends on.

Only passes are kept, in pytest's own cache, so `--cache-clear` runs everything.
"""

import hashlib
import os
import sys
from functools import cache
from importlib import metadata
from pathlib import Path

import pytest

from tests.support.environments import CACHE
from tests.support.releases import ROOT

CODE = ("forge", "transforms", "tests")
VARIABLES = ("FORGE_", "VLLM_", "PT_", "TORCH", "PYTHON", "SOURCE_DATE_EPOCH")
WHEELS = ("FORGE_TEST_PLUGIN_WHEEL", "FORGE_TEST_OLDER_PLUGIN_WHEELS")
REASON = "passed before, and nothing that it depends on has changed"


class Verdicts:
    def __init__(self, store: pytest.Cache) -> None:
        self.store = store
        self.inputs: dict[Path, str] = {}  # by test file
        self.outcomes: dict[pytest.Item, list[str]] = {}

    def pytest_collection_finish(self, session):
        files = {item.path for item in session.items if item.get_closest_marker("plugin")}
        self.inputs = inputs_of(files)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item):
        if not item.get_closest_marker("plugin"):
            return
        kept = self.store.get(_key(item), None)
        # More base environments may come, but one that is rebuilt may hold other versions.
        if kept and kept["inputs"] == self.inputs[item.path] and _bases() >= set(kept["bases"]):
            pytest.skip(REASON)
        self.store.set(_key(item), None)
        self.outcomes[item] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item):
        report = yield
        self.outcomes.get(item, []).append(report.outcome)
        return report

    def pytest_report_teststatus(self, report):
        if report.skipped and REASON in str(report.longrepr):
            return "cached", "c", "CACHED"
        return None

    def pytest_sessionfinish(self):
        """Where a file was edited meanwhile, nobody knows which text has passed."""
        inputs, bases = inputs_of(self.inputs), sorted(_bases())
        for item, outcomes in self.outcomes.items():
            if outcomes == ["passed"] * 3 and inputs[item.path] == self.inputs[item.path]:
                self.store.set(_key(item), {"inputs": inputs[item.path], "bases": bases})


def inputs_of(test_files) -> dict[Path, str]:
    """For each, a digest of itself, of all code but other tests, and of the manual if it reads it.

    The forged wheels follow from these, since a release of vLLM never changes.
    """
    if not test_files:
        return {}
    code = [path for top in CODE for path in (ROOT / top).rglob("*") if not _is_left_out(path)]
    wheels = [Path(it) for name in WHEELS for it in os.environ.get(name, "").split(os.pathsep)]
    shared = _digest(
        _contents([ROOT / "pyproject.toml", *code, *wheels]),
        sorted(item for item in os.environ.items() if item[0].startswith(VARIABLES)),
        sorted(f"{it.name} {it.version}" for it in metadata.distributions()),
        sys.version,
    )
    manual = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    return {
        file: _digest(shared, _contents([file, *(manual if "docs" in file.read_text() else [])]))
        for file in test_files
    }


def _is_left_out(path: Path) -> bool:
    return "__pycache__" in path.parts or path.match("tests/*/test_*.py")


def _contents(paths) -> list[tuple[Path, bytes]]:
    files = sorted(filter(Path.is_file, paths))
    return [(path, hashlib.sha256(path.read_bytes()).digest()) for path in files]


def _bases() -> set[str]:
    return {_packages(mark.parent) for mark in CACHE.glob("base-*/complete")}


@cache
def _packages(base: Path) -> str:
    return _digest(sorted(base.glob("lib/*/site-packages/*.dist-info")))


def _key(item) -> str:
    """With --every-release, some tests do more."""
    return f"verdicts/{_digest(item.nodeid, item.config.getoption('every_release', False))}"


def _digest(*parts) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def pytest_configure(config):
    if hasattr(config, "cache"):
        config.pluginmanager.register(Verdicts(config.cache))

import os

import pytest

from tests.support.wheels import make_wheel


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """An empty active environment and cache, and no package index."""
    for name in list(os.environ):
        if name.startswith(("PIP_", "UV_", "CONDA_", "SOURCE_DATE", "SETUPTOOLS_SCM", "NO_COLOR")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    monkeypatch.setenv("FORGE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")


@pytest.fixture
def wheel(tmp_path):
    return make_wheel(tmp_path / "stock")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"

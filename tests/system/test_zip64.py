"""More members than a plain zip file can count."""

import shutil
import tempfile
from pathlib import Path

import pytest

from tests.support.installing import INSTALLERS, install_into, run
from tests.support.wheels import FILES, build, make_wheel

COUNT = 2**16


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zip64")
    files = FILES | {f"vllm/many/{number // 512}/{number}": b"" for number in range(COUNT)}
    return build(make_wheel(folder, files | {"vllm/é.txt": b"accent"}), folder / "out")


def test_unzip_accepts_it(built):
    assert b"PK\x06\x06" in built.read_bytes()[-200:]
    assert "No errors detected" in run(shutil.which("unzip"), "-tq", built)


@pytest.mark.parametrize("installer", INSTALLERS)
def test_installers_accept_it(built, installer):
    with tempfile.TemporaryDirectory() as folder:
        site = install_into(Path(folder), built, installer)
        assert len([*site.glob("vllm/many/*/*")]) == COUNT
        assert (site / "vllm/é.txt").read_bytes() == b"accent"

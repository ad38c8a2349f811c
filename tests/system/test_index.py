"""Downloads, from an index on loopback that pip's own settings point to."""

import os
import signal
import socket
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.forge.conftest import isolated  # noqa: F401
from tests.support.wheels import ONLY, assert_refused, build, forge, members, write_zip


@pytest.fixture
def index(tmp_path, monkeypatch):
    """The paths of the wheels that it has served."""
    for version in ("0.26.0", "0.35.0"):
        name = f"vllm-{version}-1-cp38-abi3-manylinux_2_28_x86_64.whl"
        write_zip(tmp_path / "index/vllm" / name, members(version=version))
    served = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            served.extend([self.path] if self.path.endswith(".whl") else [])

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "index"))
    threading.Thread(target=server.serve_forever).start()
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{server.server_port}/")
    yield served
    server.shutdown()
    server.server_close()


def test_with_nothing_installed_the_validated_release_is_fetched_once(index, out, monkeypatch):
    result = forge("build", "--out", out, *ONLY)
    assert "No vllm is installed; using 0.26.0" in result.stderr
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert build("0.26.0", out).name == "vllm-0.26.0+gaudi-py3-none-any.whl"
    assert len(index) == 1


def test_without_an_index_the_latest_is_not_guessed(index, out, monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", os.environ.pop("PIP_INDEX_URL"))
    assert build("latest", out).name.startswith("vllm-0.35.0+")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    result = forge("check", "--source", "latest", *ONLY)
    assert_refused(result, "cannot be known", "Cached are: 0.35.0.")


def test_an_unknown_version(index):
    assert_refused(forge("check", "--source", "0.99.0"), "no wheel of vllm 0.99.0", "0.35.0")


@pytest.mark.parametrize("source", ["0.26.0", "latest"])
def test_no_index_and_no_cached_copy(source, out):
    assert_refused(forge("build", "--source", source, "--out", out), "no cached copy")
    assert not out.exists()


def test_a_damaged_download_is_fetched_again(index, tmp_path, out):
    first = build("0.26.0", out).read_bytes()
    (cached,) = (tmp_path / "cache").rglob("*.whl")
    cached.write_bytes(cached.read_bytes()[:-1] + b"!")
    assert "damaged" in forge("check", "--source", "0.26.0", *ONLY).stderr
    assert (build("0.26.0", out).read_bytes(), len(index)) == (first, 2)


def test_builds_at_once_share_one_cache_and_one_folder(index, tmp_path, out):
    command = [sys.executable, "-m", "forge", "build", "--source", "0.26.0", "--out", out, *ONLY]
    builds = [subprocess.Popen(command) for _ in range(3)]
    assert [process.wait() for process in builds] == [0, 0, 0]
    alone = build("0.26.0", tmp_path / "alone")
    assert sorted(path.name for path in out.iterdir()) == ["constraints.txt", alone.name]
    assert ((out / alone.name).read_bytes(), len(index)) == (alone.read_bytes(), 1)


def test_a_signal_ends_a_stalled_download_and_its_pip(tmp_path, out, monkeypatch):
    (tmp_path / "tmp").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        monkeypatch.delenv("PIP_NO_INDEX")
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{silent.getsockname()[1]}/")
        monkeypatch.setenv("PIP_TIMEOUT", "600")
        monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
        command = [sys.executable, "-m", "forge", "build", "--source", "0.26.0", "--out", out]
        process = subprocess.Popen(command)
        with silent.accept()[0] as connection:
            process.terminate()
            assert process.wait(60) == 128 + signal.SIGTERM
            connection.settimeout(60)
            while connection.recv(4096):  # ends once pip is gone
                pass
    assert [*(tmp_path / "cache/vllm").iterdir(), *(tmp_path / "tmp").iterdir()] == []

"""docs/operating.md, simulated: the real 0.26.0 on mock layouts of Intel's images."""

import json
import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support import model, releases
from tests.support.environments import VARIABLES, requirements_of
from tests.support.images import TORCH, make_image, state_of
from tests.support.operating import blocks, clone_forge, shell
from tests.support.wheels import members, write_files

STARTS_WITHIN_SECONDS = 900


def stock_image(root, kind):
    """Its torch is the tests' own, listed under the version that Habana's has."""
    vllm = releases.wheel("0.26.0")
    path = os.environ.get("FORGE_TEST_PLUGIN_WHEEL")
    plugin = Path(path).resolve() if path else None
    image = make_image(root / kind, kind).add_pip().add_habanas_library(root)
    image.add(vllm, image.platlib)
    if plugin:
        image.add(plugin)
    write_files(image.platlib, members({}, "torch", TORCH, requires=[], entry_points=b"\n"))
    write_files(image.purelib, {"requirements.pth": str(requirements_of(vllm, plugin))})
    return image


def installed(image):
    """A digest of each file, but for the bytecode that other packages gain by being used."""
    folders = {image.platlib, image.purelib, image.scripts}
    files = {str(it / name): state for it in folders for name, state in state_of(it).items()}
    return {n: hash(it) for n, it in files.items() if "/vllm" in n or "__pycache__" not in n}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(script, log, **options):
    with log.open("w") as output:
        options |= {"stdout": output, "stderr": output, "start_new_session": True}
        process = subprocess.Popen(["sh", "-ec", script], **options)
    try:
        deadline = time.monotonic() + STARTS_WITHIN_SECONDS
        while "Application startup complete" not in (said := log.read_text()):
            assert process.poll() is None, said[-6000:]
            assert time.monotonic() < deadline, said[-6000:]
            time.sleep(0.5)
        yield said
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.mark.parametrize("kind", ["ubuntu", "rhel"])
def test_from_the_image_to_a_server_and_back(tmp_path, kind):
    if kind == "ubuntu" and not os.environ.get("FORGE_TEST_EXHAUSTIVE"):
        pytest.skip("set FORGE_TEST_EXHAUSTIVE to start a server on the second layout too")
    image = stock_image(tmp_path, kind)
    options = {"env": image.variables() | VARIABLES, "cwd": image.root}
    clone_forge(image.root / "forge")
    shell(image, *blocks("Install forge", image), **options)
    before = installed(image)

    # vLLM takes the page's model name for a folder, where there is one.
    (image.root / model.NAME).parent.mkdir()
    (image.root / model.NAME).symlink_to(model.real_model())
    port = str(free_port())
    on_a_card, rehearsal, request = blocks("Install, verify, serve", image)
    commands = [line.split()[:2] for line in on_a_card.splitlines()]
    assert commands == [["forge", "install"], ["forge", "verify"], ["vllm", "serve"]]
    with serving(rehearsal.replace("8000", port), tmp_path / "log", **options) as said:
        answer = json.loads(shell(image, request.replace("8000", port)))
    assert "Verified (simulated)" in said
    assert f"0.26.0+gaudi, imported from {image.platlib / 'vllm'}" in said
    assert TORCH in said
    text = answer["choices"][0]["text"]
    assert text
    assert text == text[: len(text) // 5] * 5

    shell(image, *blocks("The way back", image), **options)
    assert installed(image) == before

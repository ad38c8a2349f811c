"""The printed commands, run by pip over a stand-in for Habana's torch."""

import os

import pytest

from tests.support.installing import new_venv, run
from tests.support.releases import forge
from tests.support.wheels import FILES, ONLY, make_wheel

REQUIRES = ["compressed-tensors==0.17.0", "xgrammar", "numba==0.65.0", "torch==2.11.0"]
PACKAGES = [
    ("torch", "2.13.0", []),  # the one that must not get in
    ("compressed_tensors", "0.17.0", ["torch>=2.10.0", "loguru"]),
    ("xgrammar", "0.2.1", ["torch>=1.10.0"]),
    ("loguru", "1", []),
    ("psutil", "1", []),
    ("numba", "0.66.0", []),
]


def package(folder, name, version, requires):
    files = {f"{name}.py": f"VERSION = {version!r}".encode()}
    return make_wheel(folder, files, name, version, requires=requires, entry_points=b"\n")


@pytest.mark.parametrize("habana", ["2.11.0a0+git1234", "2.10.0a0+git1234"])
def test_torch_stays_and_the_new_code_is_in_also_after_a_rebuild(tmp_path, habana):
    for fields in PACKAGES:
        package(tmp_path / "index", *fields)
    venv = new_venv(tmp_path / "venv")
    variables = {
        "PATH": f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "VIRTUAL_ENV": str(venv),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(tmp_path / "index"),
    }
    shell = {"env": variables, "cwd": tmp_path}
    run("pip", "install", package(tmp_path, "torch", habana, []), "numba>=0.66", **shell)

    for build in (1, 2):
        files = {**FILES, "vllm/__init__.py": f"BUILD = {build}".encode()}
        source = make_wheel(tmp_path, files, requires=REQUIRES)
        printed = forge("build", "--source", source, *ONLY, **shell).stdout
        run("bash", "-ec", printed.partition("Install with:")[2], **shell)
        script = "import torch, numba, vllm, compressed_tensors, loguru, xgrammar\n"
        script += "print(torch.VERSION, numba.VERSION, vllm.BUILD)"
        assert run("python", "-Bc", script, **shell).split() == [habana, "0.66.0", str(build)]

"""Tiny distributions of our own making, in every form that forge reads."""

import base64
import hashlib
import io
import json
import subprocess
import tarfile
import zipfile
from pathlib import Path

from click.testing import CliRunner

from forge.cli import main

SITE = "vllm/memory.py"
FILES = {
    "vllm/__init__.py": b"",
    "vllm/_version.py": b"__version__ = version = '0.26.0'\n",
    SITE: b"import torch\n\n\ndef release():\n    torch.accelerator.empty_cache()\n",
    "vllm/configs/no package.json": b"{}",
    "vllm/loose/module.py": b"VALUE = 1\n",
    "vllm/run.sh": b"#!/bin/sh\n",
    "vllm/_C.abi3.so": b"\x7fELF",
    "vllm/vllm-rs": b"\x7fELF",
}
NATIVE = {"vllm/_C.abi3.so", "vllm/vllm-rs"}
REQUIRES = ["regex", "numba==0.65.0", "torch==2.11.0", "next-gpu-library", 'av; extra == "audio"']
# The tiny tree has sites for this transform alone.
ONLY = ("--only", "empty-cache")
PYPROJECT = """\
[project]
name = "vllm"
dynamic = ["version", "dependencies"]
license = "Apache-2.0"
license-files = ["LICENSE"]
scripts = { vllm = "vllm.memory:release" }
"""


def record_hash(data, algorithm="sha256"):
    digest = base64.urlsafe_b64encode(hashlib.new(algorithm, data).digest())
    return f"{algorithm}={digest.rstrip(b'=').decode()}"


def forge(*arguments):
    """Run the command in this process. A traceback fails the test."""
    return CliRunner().invoke(main, [str(word) for word in arguments], catch_exceptions=False)


def build(source, out, *options):
    result = forge("build", "--source", source, "--out", out, "--json", *ONLY, *options)
    assert result.exit_code == 0, result.output
    return Path(json.loads(result.stdout)["wheels"][0])


def members(
    files=FILES, name="vllm", version="0.26.0", requires=REQUIRES, entry_points=None, python=None
):
    info = f"{name}-{version}.dist-info"
    headers = ["Metadata-Version: 2.4", f"Name: {name}", f"Version: {version}"]
    headers += [f"Requires-Python: {python}"] if python else []
    headers += [f"Requires-Dist: {line}" for line in requires]
    result = {
        **files,
        f"{info}/METADATA": "\n".join([*headers, "", "Version: in the text stays\n"]).encode(),
        f"{info}/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: cp38-abi3-linux\n",
        f"{info}/licenses/LICENSE": b"Our licence.\n",
        f"{info}/entry_points.txt": entry_points
        or b"[console_scripts]\nvllm = vllm.memory:release\n",
    }
    rows = [f"{path},{record_hash(data)},{len(data)}\n" for path, data in result.items()]
    return {**result, f"{info}/RECORD": "".join([*rows, f"{info}/RECORD,,\n"]).encode()}


def write_zip(path, entries, compression=zipfile.ZIP_DEFLATED):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in entries.items() if isinstance(entries, dict) else entries:
            info = zipfile.ZipInfo(name)
            info.external_attr = (0o100755 if name.endswith(".sh") else 0o100644) << 16
            archive.writestr(info, data, compression)
    return path


def make_wheel(folder, files=FILES, name="vllm", version="0.26.0", **fields):
    path = folder / f"{name}-{version}-py3-none-any.whl"
    return write_zip(path, members(files, name, version, **fields))


def write_files(root, files):
    for name, data in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        path.chmod(0o755 if name.endswith(".sh") else 0o644)
    return root


def make_site(prefix, entries=None, python="python3.12"):
    """An installed tree, with what an installer leaves behind. Returns its site-packages."""
    site = prefix / "lib" / python / "site-packages"
    entries = dict(entries or members())
    record = next(name for name in entries if name.endswith("/RECORD"))
    info = record.removesuffix("/RECORD")
    leftovers = [
        f"{info}/INSTALLER",
        f"{info}/REQUESTED",
        "vllm/__pycache__/memory.cpython-312.pyc",
    ]
    entries[record] += "".join(f"{n},,\n" for n in [*leftovers, "../../../bin/vllm"]).encode()
    return write_files(site, entries | dict.fromkeys(leftovers, b"left over"))


def make_editable(prefix, checkout):
    origin = {"url": checkout.as_uri(), "dir_info": {"editable": True}}
    hook = {"__editable__.vllm.pth": b"import hook\n"}
    site = make_site(prefix, members(hook, version="0.26.0+empty"))
    write_files(site, {"vllm-0.26.0+empty.dist-info/direct_url.json": json.dumps(origin)})


def checkout_files(files=FILES):
    return {
        **{name: data for name, data in files.items() if name not in NATIVE},
        "pyproject.toml": PYPROJECT,
        "setup.py": "from setuptools import setup\n\nsetup(extras_require={'audio': ['av']})\n",
        "LICENSE": "Our licence.\n",
        "requirements/common.txt": "# Shared\nregex  # patterns\n",
        "tests/test_nothing.py": "",
    }


def make_sdist(path, files=None, extra=()):
    files = files or {**checkout_files(), "PKG-INFO": "Name: vllm\nVersion: 0.26.0\n"}
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            data = content if isinstance(content, bytes) else content.encode()
            info = tarfile.TarInfo(f"vllm-0.26.0/{name}")
            info.size, info.mode = len(data), 0o755 if name.endswith(".sh") else 0o644
            archive.addfile(info, io.BytesIO(data))
        for info in extra:
            archive.addfile(info)
    return path


def git(root, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, "-C", root, *arguments], check=True, capture_output=True)


def commit_all(root):
    git(root, "init")
    git(root, "add", "--all")
    git(root, "commit", "--message", "Start")


def contents(wheel, prefix=""):
    with zipfile.ZipFile(wheel) as archive:
        names = [n for n in archive.namelist() if n.startswith(prefix) and not n.endswith("/")]
        return {name: archive.read(name) for name in names}


def dist_info(wheel, name):
    with zipfile.ZipFile(wheel) as archive:
        (path,) = (n for n in archive.namelist() if n.endswith(f".dist-info/{name}"))
        return archive.read(path).decode()


def assert_refused(result, *words):
    """Exit 2, with one plain message that holds these words."""
    assert result.exit_code == 2, result.output
    *notes, message = result.stderr.splitlines()
    if result.stdout:  # with --json
        assert json.loads(result.stdout) == {"ok": False, "error": message.removeprefix("error: ")}
    assert message.startswith("error: ")
    assert not any(note.startswith(("error", "Traceback")) for note in notes)
    for word in words:
        assert word in message

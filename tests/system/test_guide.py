"""The guide's example: a separate package that registers a target."""

import os
import re
import sys

from uv import find_uv_bin

from tests.support.installing import run
from tests.support.releases import ROOT, forge
from tests.support.wheels import FILES, contents, make_wheel, write_files

NAMES = ["pyproject.toml", "forge_demo/runtime/waiting.py", "forge_demo/__init__.py"]


def test_the_guides_target_builds_a_wheel(tmp_path):
    blocks = re.findall(
        r"(?s)```(?:toml|python)\n(.*?)```", (ROOT / "docs/extending.md").read_text()
    )
    files = dict(zip(NAMES, blocks, strict=True))
    project = write_files(tmp_path / "project", files | {"forge_demo/runtime/__init__.py": ""})
    site = tmp_path / "site"
    run(find_uv_bin(), "pip", "install", "--python", sys.executable, "--target", site, project)
    shell = {"env": {**os.environ, "PYTHONPATH": str(site)}, "cwd": tmp_path}

    source = make_wheel(
        tmp_path, {**FILES, "vllm/a.py": b"from torch import cuda\ncuda.synchronize()\n"}
    )
    assert "Installed: demo, hpu" in forge("build", "--source", source, **shell).stderr
    result = forge("build", "--target", "demo", "--source", source, **shell)
    assert result.returncode == 0, result.stderr
    built = contents(tmp_path / "dist/vllm-0.26.0+demo-py3-none-any.whl")
    assert built["vllm/a.py"].endswith(b"as forge_waiting\nforge_waiting.synchronize()\n")
    assert built["vllm/_forge/waiting.py"].decode() == files[NAMES[1]]
    assert "vllm/vllm-rs" not in built
    for command in ("audit", "verify"):
        refusal = forge(command, "--target", "demo", **shell)
        assert (refusal.returncode, "demo" in refusal.stderr) == (2, True)

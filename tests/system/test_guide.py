"""The target of the guide: a separate package that registers itself."""

import os
import shutil
import sys
from pathlib import Path

from uv import find_uv_bin

from tests.support.installing import run
from tests.support.releases import forge
from tests.support.wheels import FILES, contents, make_wheel

DEMO = Path(__file__).with_name("demo_target")


def test_the_guides_target_builds_a_wheel(tmp_path):
    project = shutil.copytree(DEMO, tmp_path / "project")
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
    assert built["vllm/_forge/waiting.py"] == (DEMO / "forge_demo/runtime/waiting.py").read_bytes()
    assert "vllm/vllm-rs" not in built
    for command in ("audit", "verify"):
        refusal = forge(command, "--target", "demo", **shell)
        assert (refusal.returncode, "demo" in refusal.stderr) == (2, True)

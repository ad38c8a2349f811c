"""The real index must have an answer to the forged requirements that leaves Habana's torch."""

import os
import re
from pathlib import Path

import pytest
from uv import find_uv_bin

from forge.metadata import extra_of, requirements
from tests.support.images import TORCH, package
from tests.support.installing import run
from tests.support.releases import forged
from tests.support.wheels import dist_info


@pytest.mark.parametrize(("version", "python"), [("0.26.0", "3.10"), ("0.36.0", "3.12")])
def test_no_other_torch_and_no_cuda_comes_in(tmp_path, version, python):
    wheels = [forged(version), *filter(None, [os.environ.get("FORGE_TEST_PLUGIN_WHEEL")])]
    needs = [r for w in wheels for r in requirements(dist_info(Path(w), "METADATA").encode())]
    (tmp_path / "in.txt").write_text("\n".join(str(r) for r in needs if not extra_of(r)))
    (tmp_path / "pins.txt").write_text(f"torch=={TORCH}")
    package(tmp_path / "habana", "torch", TORCH)
    options = ["--python-version", python, "--no-build", "-f", "habana", "-c", "pins.txt"]
    chosen = run(find_uv_bin(), "pip", "compile", *options, "in.txt", cwd=tmp_path)
    assert re.findall(r"(?m)^(?:torch|nvidia|cuda|cupy)\S*", chosen) == [f"torch=={TORCH}"]

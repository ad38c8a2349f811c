"""forge itself, installed outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support import releases
from tests.support.installing import new_venv, run
from tests.support.releases import ROOT
from tests.support.wheels import commit_all, contents

PACKAGES = {"forge": "forge", "transforms": "forge_transforms"}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    root = tmp_path_factory.mktemp("repository")
    for name in PACKAGES:
        shutil.copytree(ROOT / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, root)
    commit_all(root)
    return root


@pytest.fixture(scope="module")
def own_wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--installer", "uv", "--outdir", folder, repository)
    return next(folder.glob("*.whl"))


def find_python(version):
    pyenv = sorted(Path.home().glob(f".pyenv/versions/{version}.*/bin/python"))
    found = subprocess.run(
        [find_uv_bin(), "python", "find", version], capture_output=True, text=True
    )
    return next(iter(pyenv), found.stdout.strip()) or pytest.skip(f"no Python {version} here")


def test_the_wheel_holds_every_file(repository, own_wheel):
    expected = {
        f"{installed}/{path.relative_to(repository / folder).as_posix()}"
        for folder, installed in PACKAGES.items()
        for path in (repository / folder).rglob("*.*")
    }
    assert {name for name in contents(own_wheel) if ".dist-info/" not in name} == expected


@pytest.mark.parametrize(("version", "origin"), [("3.10", "wheel"), ("3.13", "git")])
def test_other_pythons_forge_the_same_files(tmp_path, repository, own_wheel, version, origin):
    venv = new_venv(tmp_path / "venv", find_python(version))
    requirement = own_wheel if origin == "wheel" else f"git+{repository.as_uri()}"
    run(find_uv_bin(), "pip", "install", "--python", venv, requirement)
    (tmp_path / "transforms.py").write_text("raise SystemExit('the wrong transforms')")
    for release in ("0.26.0", "0.36.0"):
        expected = releases.forged(release)
        run(venv / "bin/forge", "build", "--target", "hpu", "--source", release, cwd=tmp_path)
        assert contents(tmp_path / "dist" / expected.name) == contents(expected)

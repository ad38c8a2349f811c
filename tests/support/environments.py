"""Virtual environments in which a given vLLM wheel, stock or forged, is really installed.

    env = environment(forged("0.26.0"))
    env.run("python", "-c", "import vllm")

There are two layers. The base holds what a release's forged wheel requires and the tests' own CPU
torch, with no Triton. A variant holds only the wheels under test, and sees the base through a
`.pth` file. Both are cached, by what they hold.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import platformdirs
import pytest
from filelock import FileLock
from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename
from uv import find_uv_bin

from tests.support import bytecode
from tests.support.releases import forged

CACHE = platformdirs.user_cache_path("vllm-forge-tests") / "environments"
UNUSED_FOR_SECONDS = 24 * 3600
STARTUP = Path(__file__).with_name("startup.py").read_text()

# The plugin imports it without declaring it. This version goes with the tests' torch.
TORCHVISION = "torchvision==0.28.*"
TEST_TOOLS = ["pytest", "pytest-asyncio", "tblib"]

VARIABLES = {
    "GLOO_SOCKET_IFNAME": "lo",
    "NUMBA_NUM_THREADS": "1",  # or the n-gram drafter gives torch threads, which spin
    "NUMBA_OPT": "0",  # each engine compiles the drafter anew, and hardly runs it
    "OMP_NUM_THREADS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_NO_USAGE_STATS": "1",
}


@dataclass(frozen=True)
class Environment:
    root: Path

    @property
    def python(self) -> Path:
        return self.root / "bin" / "python"

    @property
    def site_packages(self) -> Path:
        return Path(sysconfig.get_path("purelib", "posix_prefix", {"base": str(self.root)}))

    @property
    def is_shared_pair(self) -> bool:
        """It has Intel's plugin, and nobody changes it."""
        return self.root.parent == CACHE and (self.site_packages / "vllm_gaudi").exists()

    def variables(self, **extra: str) -> dict[str, str]:
        """The process environment of a shell in which this one is activated."""
        path = f"{self.python.parent}{os.pathsep}{os.environ['PATH']}"
        return {**os.environ, **VARIABLES, "VIRTUAL_ENV": str(self.root), "PATH": path, **extra}

    def run(self, *command, cwd=None, **variables: str) -> subprocess.CompletedProcess[str]:
        """Run a command with this environment activated. The caller checks the exit code."""
        return subprocess.run(
            [str(word) for word in command],
            env=self.variables(**variables),
            cwd=cwd or self.root,
            capture_output=True,
            text=True,
        )

    def simulate(self, *command, **options) -> subprocess.CompletedProcess[str]:
        """The same, over the Gaudi simulator."""
        return self.run(*simulated(*command), **options)


def simulated(*command) -> list[str]:
    """The command line that runs `command` over the Gaudi simulator."""
    return [sys.executable, "-m", "forge_transforms.hpu.simulator", *map(str, command)]


def environment(vllm: Path, plugin: Path | None = None) -> Environment:
    """A shared environment with these wheels installed. Don't change it: see `install`."""
    wheels = [wheel for wheel in (vllm, plugin) if wheel]
    base = _base(vllm, plugin)
    contents = [hashlib.sha256(_read(wheel, "RECORD")).hexdigest() for wheel in wheels]
    key = [base.root.name, *contents, STARTUP]
    return _cached("variant", key, lambda root: install(root, vllm, plugin))


def with_transformers(resolution: str, vllm: Path, plugin: Path) -> Environment:
    """A shared one with the `lowest-direct` or the `highest` transformers that vLLM allows."""
    [wanted] = (it for it in _requirements(vllm) if it.name == "transformers")

    def build(root: Path) -> None:
        python = install(root, vllm, plugin).python
        _uv("pip", "install", "--python", python, "--resolution", resolution, wanted)

    return _cached("variant", [environment(vllm, plugin).root.name, resolution], build)


def with_packages(names: list[str], vllm: Path, plugin: Path) -> Environment:
    """A shared one with these too, but nothing that they require."""

    def build(root: Path) -> None:
        _uv("pip", "install", "--python", install(root, vllm, plugin).python, "--no-deps", *names)

    return _cached("variant", [environment(vllm, plugin).root.name, *names], build)


def install(root: Path, vllm: Path, plugin: Path | None = None) -> Environment:
    """A new environment at `root` with these wheels installed, for the caller alone."""
    base = _base(vllm, plugin)
    variant = _create(root)
    (variant.site_packages / "base.pth").write_text(f"{base.site_packages}\n")
    wheels = [wheel for wheel in (vllm, plugin) if wheel]
    _uv("pip", "install", "--python", variant.python, "--no-deps", "--no-cache", *wheels)
    bytecode.share(variant.site_packages, base.root / "bytecode")
    (variant.site_packages / "forge_startup.py").write_text(STARTUP)
    start = f"import forge_startup; forge_startup.start({str(base.root / 'vllm-cache')!r})\n"
    (variant.site_packages / "startup.pth").write_text(start)
    return variant


def requirements_of(vllm: Path, plugin: Path | None = None) -> Path:
    """A site-packages that holds all that these wheels need, but not them. Don't change it."""
    return _base(vllm, plugin).site_packages


def stock_plugin() -> Path:
    """The wheel of Intel's plugin v0.26.0. Skips the test where there is none."""
    if not (path := os.environ.get("FORGE_TEST_PLUGIN_WHEEL")):
        pytest.skip("set FORGE_TEST_PLUGIN_WHEEL to a wheel of Intel's plugin v0.26.0")
    return Path(path).resolve()


def _base(vllm: Path, plugin: Path | None) -> Environment:
    wanted = _requirements(forged(parse_wheel_filename(vllm.name)[1].base_version))
    if plugin:
        wanted += [r for r in _requirements(plugin) if r.name != "vllm"]
        wanted.append(Requirement(TORCHVISION))
    torch = metadata.distribution("torch")
    wanted += [r for r in map(Requirement, torch.requires) if _applies(r) and not _is_cuda(r)]
    lines = sorted({*map(str, wanted), *TEST_TOOLS})

    def build(root: Path) -> None:
        base = _create(root)
        (root / "excluded.txt").write_text("torch\ntriton\n")
        _uv("pip", "install", "--python", base.python, "--excludes", root / "excluded.txt", *lines)
        for name in {file.parts[0] for file in torch.files} - {".."}:
            (base.site_packages / name).symlink_to(torch.locate_file(name))

    return _cached("base", [sys.version, torch.version, str(torch.locate_file("")), *lines], build)


def _cached(kind: str, key: list[str], build: Callable[[Path], object]) -> Environment:
    root = CACHE / f"{kind}-{hashlib.sha256(repr(key).encode()).hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{root}.lock"):
        if not (root / "complete").exists():
            _remove_unused()
            shutil.rmtree(root, ignore_errors=True)
            build(root)
        (root / "complete").touch()
    return Environment(root)


def _remove_unused() -> None:
    """Each change to a transform makes new variants, so old ones must go."""
    for mark in CACHE.glob("variant-*/complete"):
        with FileLock(f"{CACHE}/removal.lock"):
            if mark.exists() and time.time() - mark.stat().st_mtime > UNUSED_FOR_SECONDS:
                mark.unlink()
                shutil.rmtree(mark.parent)


def _create(root: Path) -> Environment:
    _uv("venv", "--python", sys.executable, root)
    return Environment(root)


def _uv(*arguments) -> None:
    subprocess.run([find_uv_bin(), "--quiet", *map(str, arguments)], check=True)


def _read(wheel: Path, name: str) -> bytes:
    with zipfile.ZipFile(wheel) as archive:
        [info] = {n.split("/")[0] for n in archive.namelist() if n.endswith(".dist-info/WHEEL")}
        return archive.read(f"{info}/{name}")


def _requirements(wheel: Path) -> list[Requirement]:
    lines = _read(wheel, "METADATA").decode().splitlines()
    declared = [line.partition(":")[2] for line in lines if line.startswith("Requires-Dist:")]
    return [r for r in map(Requirement, declared) if _applies(r)]


def _applies(requirement: Requirement) -> bool:
    return not requirement.marker or requirement.marker.evaluate({"extra": ""})


def _is_cuda(requirement: Requirement) -> bool:
    return requirement.name.startswith(("cuda-", "nvidia-"))

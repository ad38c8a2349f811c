"""Offer the simulator, or other code of forge's, to an interpreter that has no forge."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from forge import cache_folder

from ..rules.folders import ROOT
from . import PLATFORM_PLUGIN

# A namespace package: each part of it is staged in a folder of its own.
PACKAGE = "forge_hpu"

# These take effect just by being on the path.
_SIMULATION = {
    # This package hides Habana's library, whose entry point torch may load before or after ours.
    "habana_frameworks/__init__.py": (
        "from .autoload import __autoload\nimport torch  # the simulator then replaces this\n"
    ),
    "habana_frameworks/autoload.py": "def __autoload(): pass\n",
    "forge_simulator-0.dist-info/METADATA": (
        "Metadata-Version: 2.1\nName: forge-simulator\nVersion: 0\n"
    ),
    "forge_simulator-0.dist-info/entry_points.txt": f"""\
[torch.backends]
forge_simulator = {PACKAGE}.simulator.habana:install
[torch_dynamo_backends]
hpu_backend = {PACKAGE}.simulator.compiler:static_backend
[vllm.platform_plugins]
{PLATFORM_PLUGIN} = {PACKAGE}.simulator:register_platform
""",
}
# For Intel's plugin: there is no driver whose version it could read, and no recipe to warm up.
_SIMULATION_DEFAULTS = {"VLLM_BUILD": "1.24.0.0", "VLLM_SKIP_WARMUP": "true"}


def with_simulator(inherited: Mapping[str, str]) -> dict[str, str]:
    """The environment of a process that runs over the simulator."""
    variables = with_code(inherited, Path(__file__).parent.glob("*.py"), _SIMULATION)
    variables |= {"CUDA_VISIBLE_DEVICES": "", "TORCH_DEVICE_BACKEND_AUTOLOAD": "1"}
    if "VLLM_PLUGINS" in variables:
        variables["VLLM_PLUGINS"] += f",{PLATFORM_PLUGIN}"
    return _SIMULATION_DEFAULTS | variables


def with_code(
    inherited: Mapping[str, str], paths: Iterable[Path], beside: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The environment of a process that finds these modules under `PACKAGE`, as they lie here."""
    files = dict(beside or {})
    for path in paths:
        files[f"{PACKAGE}/{path.relative_to(ROOT)}"] = path.read_text(encoding="utf-8")
    roots = str(_stage(files)), inherited.get("PYTHONPATH")
    return {**inherited, "PYTHONPATH": os.pathsep.join(filter(None, roots))}


def _stage(files: Mapping[str, str]) -> Path:
    """Write them to a folder that outlives this process, named after what it holds."""
    name = hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:16]
    root = (cache_folder() / "probes" / name).absolute()
    for path, text in files.items():
        _write_if_missing(root / path, text)
    return root


def _write_if_missing(path: Path, text: str) -> None:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
            partial.write(text.encode())
        os.replace(partial.name, path)

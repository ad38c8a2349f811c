"""Offer the probes and the simulator to an interpreter that has no forge."""

import hashlib
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

import platformdirs

from ..simulator import PLATFORM_PLUGIN

PACKAGE = "forge_hpu"

# A folder of its own, since these take effect just by being on the path.
_SIMULATION = {
    "habana_frameworks.py": "import torch  # loads the simulator, which replaces this module\n",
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


def child_variables(inherited: Mapping[str, str], *, simulate: bool) -> dict[str, str]:
    """The environment of a process that can import the probes, over the simulator if asked."""
    root = _stage()
    variables = dict(inherited)
    paths = [str(root / "code")]
    if simulate:
        paths.append(str(root / "simulation"))
        variables = _SIMULATION_DEFAULTS | variables
        variables |= {"CUDA_VISIBLE_DEVICES": "", "TORCH_DEVICE_BACKEND_AUTOLOAD": "1"}
        if "VLLM_PLUGINS" in variables:
            variables["VLLM_PLUGINS"] += f",{PLATFORM_PLUGIN}"
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, [*paths, inherited.get("PYTHONPATH")]))
    return variables


def _stage() -> Path:
    """Copy the code to a folder that outlives this process, named after what it holds."""
    files = _files()
    name = hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:16]
    cache = os.environ.get("FORGE_CACHE_DIR") or platformdirs.user_cache_dir("vllm-forge")
    root = Path(cache, "probes", name).absolute()
    for path, text in files.items():
        _write_if_missing(root / path, text)
    return root


def _files() -> dict[str, str]:
    source = Path(__file__).parent.parent
    files = {f"simulation/{path}": text for path, text in _SIMULATION.items()}
    files[f"code/{PACKAGE}/__init__.py"] = ""
    for path in (*source.glob("verify/probes/*.py"), *source.glob("simulator/*.py")):
        files[f"code/{PACKAGE}/{path.parent.name}/{path.name}"] = path.read_text(encoding="utf-8")
    return files


def _write_if_missing(path: Path, text: str) -> None:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
            partial.write(text.encode())
        os.replace(partial.name, path)

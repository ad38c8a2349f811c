"""Import a release's own sampler without the rest of vLLM, which would need a full install."""

import ast
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType, SimpleNamespace
from typing import Any
from unittest import mock

import torch

from forge.sources import read_source
from transforms.hpu import TARGET

WHOLE = ("vllm/v1/sample/", "vllm/v1/outputs.py", "vllm/utils/math_utils.py")
# Of these large modules, only some names are taken.
PARTS = {
    "vllm/_custom_ops.py": ("apply_repetition_penalties_torch",),
    "vllm/config/model.py": ("PROCESSED_LOGPROBS_MODES",),
    "vllm/model_executor/layers/utils.py": ("get_token_bin_counts_and_mask", "apply_penalties"),
    "vllm/utils/torch_utils.py": ("make_ndarray_with_pad", "make_tensor_with_pad"),
}
_HEADER = "from __future__ import annotations\nimport numpy as np\nimport torch\n"


def sources_of(source: str) -> Mapping[str, bytes]:
    """Of a version, a wheel, or a folder that holds vllm/."""
    if (root := Path(source)).is_dir():
        return {str(p.relative_to(root)): p.read_bytes() for p in root.glob("vllm/**/*.py")}
    return read_source(source, TARGET.distribution, print).sources


@contextmanager
def importable(sources: Mapping[str, bytes]) -> Iterator[None]:
    """Inside, `vllm.v1.sample` is the real one, on a platform that vLLM has no kernels for."""
    with TemporaryDirectory() as folder:  # Triton reads a kernel's source from its file
        for path in sources:
            if path.startswith(WHOLE):
                Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, path).write_bytes(sources[path])
        finder: Any = _Finder(Path(folder), _given(sources))
        sys.meta_path.insert(0, finder)
        try:
            yield
        finally:
            sys.meta_path.remove(finder)
            for name in [name for name in sys.modules if name.partition(".")[0] == "vllm"]:
                del sys.modules[name]


def _given(sources: Mapping[str, bytes]) -> dict[str, dict[str, Any]]:
    """What the sampler uses of the other modules. Anything else in them is a mock."""

    def upload(data: Any, dtype: Any = None, device: Any = None, **_: Any) -> torch.Tensor:
        dtype, device = (dtype, device) if isinstance(dtype, torch.dtype) else (device, dtype)
        return torch.as_tensor(data, dtype=dtype).to(device, non_blocking=True)

    ops, config, layers, tensors = (_only(sources[path], names) for path, names in PARTS.items())
    platform = mock.Mock(simple_compile_backend="eager")
    for vendor in ("cuda", "cuda_alike", "cpu", "rocm", "xpu"):
        getattr(platform, f"is_{vendor}").return_value = False
    tensors["TORCH_DTYPE_TO_NUMPY_DTYPE"] = {torch.int64: "int64"}
    return {
        "vllm._aiter_ops": {"rocm_aiter_ops": SimpleNamespace(is_enabled=lambda: False)},
        "vllm._custom_ops": {"apply_repetition_penalties": ops["apply_repetition_penalties_torch"]},
        "vllm.config.model": config,
        "vllm.model_executor.layers.utils": layers,
        "vllm.platforms": {"current_platform": platform},
        "vllm.triton_utils": {"HAS_TRITON": False},
        "vllm.utils.platform_utils": {
            "is_pin_memory_available": lambda: False,
            "num_compute_units": lambda at: (
                torch.cuda.get_device_properties().multi_processor_count
            ),
        },
        "vllm.utils.torch_utils": tensors | {"PIN_MEMORY": False, "async_tensor_h2d": upload},
    }


def _only(source: bytes, names: tuple[str, ...]) -> dict[str, Any]:
    def name_of(node: Any) -> str:
        [target] = getattr(node, "targets", [getattr(node, "target", node)])[:1]
        return str(getattr(target, "name", getattr(target, "id", "")))

    nodes = [node for node in ast.parse(source).body if name_of(node) in names]
    scope: dict[str, Any] = {}
    exec(_HEADER + "\n".join(map(ast.unparse, nodes)), scope)
    return scope


class _Finder:
    def __init__(self, folder: Path, given: dict[str, dict[str, Any]]) -> None:
        self.folder, self.given = folder, given

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name.partition(".")[0] != "vllm":
            return None
        real = PathFinder.find_spec(name, [str(self.folder.joinpath(*name.split(".")[:-1]))])
        loader: Any = self
        return real if real and real.origin else ModuleSpec(name, loader, is_package=True)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        def missing(name: str) -> Any:
            if name.startswith("__"):
                raise AttributeError(name)
            return type(name, (), {}) if name[0].isupper() else mock.MagicMock()

        given = self.given.get(module.__name__, {})
        vars(module).update({k: v for k, v in given.items() if k[:2] != "__"}, __getattr__=missing)

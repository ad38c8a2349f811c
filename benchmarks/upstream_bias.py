"""Load upstream's Triton bias kernel from a vLLM release, without importing vLLM."""

import ast
import importlib.util
import inspect
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch

KERNEL_FILE = "vllm/v1/worker/gpu/sample/logit_bias.py"
# The attributes of `LogitBiasState`, in the order in which its launcher takes them.
TABLE_NAMES = (
    *("num_allowed_token_ids", "allowed_token_ids"),
    *("num_logit_bias", "logit_bias_token_ids", "logit_bias"),
    *("min_lens", "num_stop_token_ids", "stop_token_ids"),
)
_HEADER = "import torch\nimport triton\nimport triton.language as tl"


def load_launcher(source: str) -> Callable[..., None]:
    """Upstream's `apply_logit_bias`, with the same arguments on every release."""
    functions = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    # Triton reads a kernel's source from its file, so the folder lives as long as the launcher.
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, "upstream_kernel.py")
    path.write_text("\n\n".join([_HEADER, *map(ast.unparse, functions)]))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec
    assert spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.__dict__["_folder"] = folder
    launcher = module.apply_logit_bias
    has_restore = "restore_when_all_masked" in inspect.signature(launcher).parameters

    def launch(*arguments: torch.Tensor) -> None:
        *leading, num_stops, stop_ids = arguments
        unread_flags = [num_stops] if has_restore else []
        launcher(*leading, num_stops, *unread_flags, stop_ids)

    return launch

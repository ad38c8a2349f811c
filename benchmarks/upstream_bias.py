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
    """Upstream's `apply_logit_bias`, taking `restore=` on every release as ours does."""
    functions = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    # Triton reads a kernel's source from its file, so the folder lives as long as the launcher.
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, "upstream_kernel.py")
    path.write_text("\n\n".join([_HEADER, *map(ast.unparse, functions)]))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader  # noqa: PT018
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.__dict__["_folder"] = folder
    launcher = module.apply_logit_bias
    has_restore = "restore_when_all_masked" in inspect.signature(launcher).parameters

    def launch(*arguments: torch.Tensor, restore: torch.Tensor | None = None) -> None:
        *leading, num_stops, stop_ids = arguments
        if has_restore:
            flags = num_stops if restore is None else restore  # not read unless asked for
            launcher(*leading, num_stops, flags, stop_ids, restore is not None)
        elif restore is None:
            launcher(*arguments)
        else:
            raise ValueError("this release cannot restore stop tokens")

    return launch

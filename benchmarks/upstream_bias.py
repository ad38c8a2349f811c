"""Load upstream's Triton bias kernel from a vLLM release, without importing vLLM."""

import ast
import importlib.util
import inspect
import tempfile
from collections.abc import Callable, Collection, Sequence, Sized
from pathlib import Path

import numpy as np
import torch

from .contenders import Request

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


class TritonBias:
    """Triton's bias kernel, then the best token. An arrival writes a row of each of its tables."""

    def __init__(
        self, requests: Sequence[Request], launch: Callable[..., None], device: torch.device
    ) -> None:
        params = [request.sampling_params for request in requests]
        allowed = [it.allowed_token_ids or () for it in params]
        biases = [it.logit_bias or {} for it in params]
        stops = [it.all_stop_token_ids if it.min_tokens else () for it in params]
        self.lists: list[tuple[torch.Tensor, Sequence[Collection[float]]]] = []

        def table(
            rows: Sequence[Collection[float]], width: int, dtype: torch.dtype = torch.int32
        ) -> torch.Tensor:
            self.lists.append((torch.zeros(len(rows), width, dtype=dtype, device=device), rows))
            return self.lists[-1][0]

        def counts(rows: Sequence[Sized]) -> torch.Tensor:
            return table([[len(row)] for row in rows], 1).view(-1)

        prompts = [len(it.prompt_token_ids) for it in requests]
        positions = [len(it.prompt_token_ids) + len(it.output_token_ids) - 1 for it in requests]
        shortest = [[length + it.min_tokens] for length, it in zip(prompts, params, strict=True)]
        arguments = (
            torch.arange(len(params), dtype=torch.int32),
            torch.tensor(positions, dtype=torch.int32),
            *(counts(allowed), table(allowed, 1024)),
            *(counts(biases), table(biases, 1024)),
            table([it.values() for it in biases], 1024, torch.float32),
            table(shortest, 1).view(-1),
            *(counts(stops), table(stops, 128)),
        )
        self.launch, self.arguments = launch, [it.to(device) for it in arguments]
        for row in range(len(requests)):
            self.renew(row)

    def renew(self, row: int) -> None:
        for table, rows in self.lists:
            values = np.array([*rows[row]], np.float32 if table.is_floating_point() else np.int32)
            table[row, : len(values)].copy_(torch.from_numpy(values), non_blocking=True)

    def __call__(self, logits: torch.Tensor) -> torch.Tensor:
        logits = logits.float()
        self.launch(logits, *self.arguments)
        return logits.argmax(1)

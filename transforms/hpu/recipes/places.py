"""Where in the plugin a rule applies."""

import ast
from dataclasses import dataclass

from forge import Context, Drift, Editor, Match


@dataclass(frozen=True)
class Place:
    """A module, or a class or function in it. `RUNNER / "load_model"` is a method."""

    path: str
    name: str = ""

    def __truediv__(self, name: str) -> "Place":
        return Place(self.path, f"{self.name}.{name}".lstrip("."))

    def __str__(self) -> str:
        module = self.path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        return f"{module}.{self.name}".rstrip(".")

    @property
    def module(self) -> "Place":
        return Place(self.path)

    def open(self, context: Context) -> tuple[Editor, ast.ClassDef | ast.FunctionDef | None]:
        """The file, and the definition unless this is the whole module."""
        file = context.file(self.path)
        for statement in file.tree.body:
            if isinstance(statement, ast.ClassDef) and statement.name == self.name:
                return file, statement
        return file, file.function(self.name) if self.name else None

    def find(self, context: Context, pattern: str, /, **given: object) -> list[Match]:
        file, within = self.open(context)
        if not isinstance(within, ast.ClassDef):
            return file.find(pattern, within, **given)
        # Searching a whole class node by node is slow.
        return [it for it in file.find(pattern, **given) if within in file.ancestors(it.node)]

    def missing(self, within: ast.stmt | None, expected: str, found: object) -> Drift:
        return Drift(self.path, within.lineno if within else 1, expected, str(found))


RUNNER = Place("vllm_gaudi/v1/worker/hpu_model_runner.py", "HPUModelRunner")
WORKER = Place("vllm_gaudi/v1/worker/hpu_worker.py", "HPUWorker")
BATCH = Place("vllm_gaudi/v1/worker/hpu_input_batch.py", "InputBatch")
SCHEDULER = Place("vllm_gaudi/v1/core/sched/hpu_async_scheduler.py", "HPUAsyncScheduler")
PLATFORM = Place("vllm_gaudi/platform.py", "HpuPlatform")
PACKAGE = Place("vllm_gaudi/__init__.py")
MODELS = Place("vllm_gaudi/models/__init__.py")
EXPERTS = Place("vllm_gaudi/ops/hpu_fused_moe.py")
ATTENTION = Place("vllm_gaudi/attention/backends/hpu_attn.py", "HPUAttentionImpl")
OPERATORS = Place("vllm_gaudi/extension/ops.py")
ROTARY = Place("vllm_gaudi/ops/hpu_rotary_embedding.py")
MIXER = Place("vllm_gaudi/ops/hpu_mamba_mixer2.py", "HPUMambaMixer2")

"""VLLM_FULL_WARMUP switches Dynamo's guards off for good, though no warm-up has every shape."""

from forge import Context, Example, Transform

from ..rules.runner import RUNNER_FILE


def rewrite(context: Context) -> None:
    file = context.file(RUNNER_FILE)
    warm_up = file.function("HPUModelRunner.warmup_model")
    skipping = file.one("torch.compiler.set_stance(skip_guard_eval_unsafe=True)", warm_up)
    skipping.replace("$guards.allow_skipping(self)")
    forward = file.function("HPUModelRunner._execute_model_generic")
    file.decorate(forward, "$guards.skipped_when_checked")


TRANSFORM = Transform(
    id="plugin-guards",
    summary="Skip torch.compile's guards only for shapes that have passed them",
    fault="With VLLM_FULL_WARMUP=true: Recompilation triggered with skip_guard_eval_unsafe",
    why=(
        "The plugin skips all guards after its warm-up. A shape that the warm-up lacks, such as "
        "that of a prompt's second chunk, then ends the engine or runs another shape's graph."
    ),
    change="The model's first pass with each shape has guards. Later ones skip them.",
    retire="When the plugin survives a shape that it has not warmed up.",
    example=Example(
        path=RUNNER_FILE,
        before="""\
import torch


class HPUModelRunner:
    def _execute_model_generic(self, tokens): ...

    def warmup_model(self):
        torch.compiler.set_stance(skip_guard_eval_unsafe=True)
""",
        after="""\
import torch
from vllm._forge import guards as forge_guards


class HPUModelRunner:
    @forge_guards.skipped_when_checked
    def _execute_model_generic(self, tokens): ...

    def warmup_model(self):
        forge_guards.allow_skipping(self)
""",
    ),
    files=(RUNNER_FILE,),
    rewrite=rewrite,
)

"""Without Triton, vLLM sorts the whole vocabulary for every request with top_k or top_p."""

from forge import Context, Example, Transform

from ..rules.runner import RUNNER_FILE


def rewrite(context: Context) -> None:
    file = context.file(RUNNER_FILE)
    sampling = file.function("HPUModelRunner._run_sampling")
    file.insert_before(sampling, "forge_fast_draws = $fast_draws.METHODS")


TRANSFORM = Transform(
    id="plugin-fast-sampler",
    summary="Apply top_k and top_p without sorting the vocabulary",
    fault="One request with top_k or top_p sorts the whole vocabulary at every step",
    why="Gaudi has no Triton, so it runs vLLM's fall-back in PyTorch.",
    change=(
        "The sampler of plugin-sampler draws from a window of the best tokens under top_k, and "
        "tests a few candidates under top_p alone. Without it, a sort does the same."
    ),
    retire="When the sort proves to be no slower on a card: see `python -m benchmarks.sampler`.",
    example=Example(
        path=RUNNER_FILE,
        before="""\
import torch


class HPUModelRunner:
    def _run_sampling(self): ...
""",
        after="""\
import torch
from vllm._forge.sampling import fast_draws as forge_fast_draws


class HPUModelRunner:
    forge_fast_draws = forge_fast_draws.METHODS
    def _run_sampling(self): ...
""",
    ),
    requires=("plugin-sampler",),
    files=(RUNNER_FILE,),
    rewrite=rewrite,
)

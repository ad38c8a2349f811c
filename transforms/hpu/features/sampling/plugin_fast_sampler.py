"""Without Triton, vLLM sorts the whole vocabulary for every request with top_k or top_p."""

from ...recipes import RUNNER, Extend, recipe

TRANSFORM = recipe(
    id="plugin-fast-sampler",
    summary="Apply top_k and top_p without sorting the vocabulary",
    fault="One request with top_k or top_p sorts the whole vocabulary at every step",
    why="Gaudi has no Triton, so it runs vLLM's fall-back in PyTorch.",
    change=(
        "The sampler of plugin-sampler draws from a window of the best tokens under top_k, and "
        "tests a few candidates under top_p alone. Without it, a sort does the same."
    ),
    retire="When the sort proves to be no slower on a card: see `python -m benchmarks.sampler`.",
    requires=("plugin-sampler",),
    rules=[
        Extend(RUNNER, "sampling.fast_runner.FastDraws"),
    ],
)

"""VLLM_FULL_WARMUP switches Dynamo's guards off for good, though no warm-up has every shape."""

from ...recipes import RUNNER, Extend, Needs, Patch, recipe

TRANSFORM = recipe(
    id="plugin-guards",
    summary="Skip torch.compile's guards only for shapes that have passed them",
    fault="With VLLM_FULL_WARMUP=true: Recompilation triggered with skip_guard_eval_unsafe",
    why=(
        "The plugin skips all guards after its warm-up. A shape that the warm-up lacks, such as "
        "that of a prompt's second chunk, then ends the engine or runs another shape's graph."
    ),
    change=(
        "The model's first pass with each shape has guards. Later ones skip them. The norm's "
        "kernel is loaded before the first graph, which would otherwise be compiled twice."
    ),
    retire="When the plugin survives a shape that it has not warmed up.",
    rules=[
        Extend(RUNNER, "warm_up.guards.CheckedShapes"),
        Needs("vllm_gaudi.extension.kernels", "rms_norm"),
        Patch(
            RUNNER / "warmup_model",
            """
            - torch.compiler.set_stance(skip_guard_eval_unsafe=True)
            + self._allow_skipping_guards()
            """,
        ),
    ],
)

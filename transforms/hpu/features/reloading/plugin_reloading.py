"""Intel's worker cannot reload its weights, and wakes a hybrid model wrongly."""

from ...recipes import RUNNER, WORKER, Delete, Extend, Patch, When, recipe
from ...rules.tags import OLDER_TAG, is_current

TRANSFORM = recipe(
    id="plugin-reloading",
    summary="Reload the weights of a running engine, and wake it as it started",
    fault="`collective_rpc('reload_weights')` ends in a NotImplementedError.",
    why="Only the runner has such a method, and it gives the weights to the model's wrapper.",
    change=(
        "The worker reloads by vLLM's own means, also below the wrappers of LoRA and the "
        "compiler. After sleep, the defragmenter is the one that the runner makes."
    ),
    retire="When the plugin passes `forge verify --serving` without it.",
    not_needed=OLDER_TAG,
    rules=[
        When(
            is_current,
            Extend(WORKER, "reloading.weights.Reloads"),
            Delete(RUNNER, {"reload_weights": "8257cb63f59e"}),
            Patch(WORKER / "wake_up", "- self.model_runner.defragmenter = $_"),
        )
    ],
)

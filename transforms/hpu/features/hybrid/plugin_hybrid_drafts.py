"""Intel's layers with states take one token for each request in a decode."""

from ...recipes import BATCH, RUNNER, Extend, Patch, When, recipe
from ...rules.tags import OLDER_TAG, is_current

TRANSFORM = recipe(
    id="plugin-hybrid-drafts",
    summary="Check n-gram drafts in a model with Mamba or linear-attention layers",
    fault="The first draft ends the engine.",
    why="The layers expect one token for each request, and cannot forget a rejected one.",
    change="They take the drafts one by one. The runner puts back the last accepted token's state.",
    retire="When the plugin's layers take drafts.",
    not_needed=OLDER_TAG,
    requires=("plugin-hybrid-states",),
    rules=[
        When(
            is_current,
            Extend(RUNNER, "hybrid.revoking.RevocableStates"),
            Patch(
                BATCH / "__init__",
                """
                - cdiv($length, $size)
                + cdiv($length, $size) + $revoking.spare_blocks()
                """,
            ),
        )
    ],
)

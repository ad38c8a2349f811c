"""The plugin replaces the experts' forward pass and their routers' factory with stale copies."""

from ...porting.moves import FITS, is_outgrown
from ...recipes import EXPERTS, Delete, Everywhere, When, recipe

TRANSFORM = recipe(
    id="port-experts",
    summary="Run vLLM's own forward pass and routers for experts",
    fault="A model with experts ends in a TypeError or an AttributeError at its first step.",
    why="The plugin's copies call private methods of vLLM, which change with most releases.",
    change=(
        "The copies go. What they were for stays: on one replica, the experts are called directly, "
        "with no look-up that would break a compiled graph."
    ),
    not_needed=FITS,
    rules=[
        When(
            is_outgrown,
            Delete(
                EXPERTS,
                {
                    "patched_fused_moe_forward": "4036c18fa1a0 f013bc61d5ec",
                    "_patched_default_moe_runner_forward": "4a3dfce98270",
                    "create_fused_moe_router": "0010d545c96f",
                },
            ),
            Everywhere(
                EXPERTS,
                """
                - $runner.forward = _patched_default_moe_runner_forward
                + if _MOE_COMPILE:
                +     $direct_calls.call_directly($runner)

                - _orig_default_moe_runner_forward = $_

                - $_.create_fused_moe_router = create_fused_moe_router
                """,
            ),
        ),
    ],
)

"""The plugin replaces transformers' attention with a copy from a later version than it asks for."""

from ...recipes import Patch, Place, When, has, recipe

PATCH = Place("vllm_gaudi/patches.py", "_patch_sdpa_attention_forward")

TRANSFORM = recipe(
    id="plugin-older-transformers",
    summary="Leave transformers' attention alone before version 5.14",
    fault="ImportError: cannot import name 'create_position_bias_mask'",
    why="The plugin's copy of that function calls helpers that earlier versions lack.",
    change="It replaces the function only where they are.",
    retire="When vLLM or the plugin asks for transformers 5.14.",
    not_needed="the plugin does not replace transformers' attention",
    rules=[
        When(
            has(PATCH),
            Patch(
                PATCH,
                """
                + if not hasattr($module, "create_position_bias_mask"):
                +     return
                  $module.sdpa_attention_forward = $_
                """,
            ),
        )
    ],
)

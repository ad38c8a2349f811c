"""The plugin's MiniMax-M2 takes an attribute of what has become a function."""

from ...recipes import Place, When, Wherever, has, recipe

MODEL = Place("vllm_gaudi/models/minimax_m2.py")
LAYERS, MAPPING = "vllm.model_executor.layers.fused_moe", "fused_moe_make_expert_params_mapping"

TRANSFORM = recipe(
    id="plugin-minimax",
    summary="Load MiniMax-M2's experts",
    fault="AttributeError: 'function' object has no attribute 'make_expert_params_mapping'",
    why="`FusedMoE` was a class when the plugin's model was written.",
    change="The model calls the function that vLLM has for this.",
    retire="When the plugin's model does.",
    not_needed="the plugin's model fits this vLLM",
    rules=[
        When(
            has(f"{LAYERS}.{MAPPING}"),
            Wherever(
                MODEL,
                f"""
                - return $_.make_expert_params_mapping($*names)
                + from {LAYERS} import {MAPPING}
                + return {MAPPING}($*names)
                """,
            ),
        )
    ],
)

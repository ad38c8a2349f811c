"""vLLM has Qwen3.5's text model, and serves it only inside the model that takes images."""

from forge import Context

from ...recipes import Patch, Place, When, recipe

MODULE = Place("vllm_gaudi/models/qwen3_5.py")
UPSTREAM = "vllm.model_executor.models.qwen3_5.Qwen3_5ForCausalLMBase"


def _is_only_a_part(context: Context) -> bool:
    has_both = context.exists(MODULE.path) and context.has(UPSTREAM)
    return has_both and not context.has(f"{UPSTREAM}.get_mrope_input_positions")


TRANSFORM = recipe(
    id="plugin-qwen-text",
    summary="Serve a checkpoint of Qwen3.5 that has no vision tower",
    fault="TypeError: Invalid type of HuggingFace config",
    why="vLLM takes `Qwen3_5ForCausalLM` for the whole model, whose config it does not have.",
    change="The text model is registered, with what the whole tells vLLM of states and positions.",
    retire="When the oldest supported vLLM registers it.",
    not_needed="vLLM serves Qwen3.5's text model by itself, or the plugin has no Qwen3.5",
    rules=[
        When(
            _is_only_a_part,
            Patch(
                MODULE,
                """
                  vllm.model_executor.models.qwen3_5.$_ = HPUGatedDeltaNetAttention
                + $qwen_text.register()
                """,
            ),
        )
    ],
)

"""The plugin loads gpt-oss's 4-bit experts by a copy of vLLM's loader, which has gone stale."""

from ...porting.moves import FITS, is_outgrown
from ...recipes import RUNNER, Extend, Needs, When, recipe

MODEL = "vllm.model_executor.models.gpt_oss.GptOssForCausalLM"

TRANSFORM = recipe(
    id="port-mxfp4",
    summary="Load gpt-oss as OpenAI publishes it",
    fault="Its quantization, `mxfp4`, is refused.",
    why="The plugin widens those weights in a copy of the model's loader, which has since changed.",
    change="They are widened to bfloat16 on their way into vLLM's own loader.",
    not_needed=FITS,
    requires=("port-features",),
    rules=[
        When(
            is_outgrown,
            Extend(RUNNER, "quantization.mxfp4.WidensExperts"),
            Needs(MODEL, "load_weights(self,weights)"),
        )
    ],
)

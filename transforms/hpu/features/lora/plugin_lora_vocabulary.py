"""Intel's plugin adds an adapter's logits to the padded ones of the output layer."""

from ...recipes import Patch, Place, recipe

PUNICA = Place("vllm_gaudi/lora/punica_wrapper/punica_hpu.py", "PunicaWrapperHPU")

TRANSFORM = recipe(
    id="plugin-lora-vocabulary",
    summary="Start with LoRA where the vocabulary is no multiple of 64",
    fault="With --enable-lora, a model such as Granite does not start: two sizes do not match",
    why="vLLM pads the output layer to a multiple of 64 tokens, and an adapter's weights are not.",
    change="The adapter's logits are added to those of the real tokens only.",
    retire="When the plugin's add_lora_logits leaves the padding out.",
    rules=[
        Patch(
            PUNICA / "add_lora_logits",
            """
            - dispatch_bgmv_linear($logits, $hidden, $a, $b, $*rest)
            + dispatch_bgmv_linear($logits[:, : $b.shape[2]], $hidden, $a, $b, $*rest)
            """,
        ),
    ],
)

"""Intel's plugin adds an adapter's logits to the padded ones of the output layer."""

from forge import Context, Example, Transform

PUNICA_FILE = "vllm_gaudi/lora/punica_wrapper/punica_hpu.py"


def rewrite(context: Context) -> None:
    file = context.file(PUNICA_FILE)
    adding = file.function("PunicaWrapperHPU.add_lora_logits")
    call = file.one(
        "vllm_gaudi.extension.ops.dispatch_bgmv_linear($logits, $_, $_, $b, $*_)", adding
    )
    file.replace(call["logits"], "$_[:, : $b.shape[2]]", b=call["b"])


TRANSFORM = Transform(
    id="plugin-lora-vocabulary",
    summary="Start with LoRA where the vocabulary is no multiple of 64",
    fault="With --enable-lora, a model such as Granite does not start: two sizes do not match",
    why="vLLM pads the output layer to a multiple of 64 tokens, and an adapter's weights are not.",
    change="The adapter's logits are added to those of the real tokens only.",
    retire="When the plugin's add_lora_logits leaves the padding out.",
    example=Example(
        path=PUNICA_FILE,
        before="""\
from vllm_gaudi.extension.ops import dispatch_bgmv_linear


class PunicaWrapperHPU:
    def add_lora_logits(self, logits, hidden, down, up):
        dispatch_bgmv_linear(logits, hidden, down, up)
""",
        after="""\
from vllm_gaudi.extension.ops import dispatch_bgmv_linear


class PunicaWrapperHPU:
    def add_lora_logits(self, logits, hidden, down, up):
        dispatch_bgmv_linear(logits[:, : up.shape[2]], hidden, down, up)
""",
    ),
    files=(PUNICA_FILE,),
    rewrite=rewrite,
)

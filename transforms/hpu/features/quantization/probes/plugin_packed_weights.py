"""GPTQ's second format loads without a flag, and is right."""

from ....verify.probes._support import only_on_the_newest_tag
from ....verify.twins.probing import expect_right
from ..traffic import GPTQ


def probe() -> None:
    only_on_the_newest_tag()
    quantization = GPTQ | {"checkpoint_format": "gptq_v2"}
    expect_right("LlamaForCausalLM", "llama", {"quantization_config": quantization})

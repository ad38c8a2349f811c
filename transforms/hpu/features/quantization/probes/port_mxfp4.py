"""gpt-oss is right with its experts stored in four bits."""

from ....verify.probes._support import only_if_ported
from ....verify.twins.probing import expect_right


def probe() -> None:
    only_if_ported()
    expect_right("GptOssForCausalLM", "gpt_oss", {"quantization_config": {"quant_method": "mxfp4"}})

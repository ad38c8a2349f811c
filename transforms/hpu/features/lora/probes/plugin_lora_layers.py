"""A model with experts is right with an adapter."""

from ....verify.probes._support import only_on_the_newest_tag
from ....verify.twins.probing import expect_right


def probe() -> None:
    only_on_the_newest_tag()
    expect_right("Qwen3MoeForCausalLM", "qwen3_moe", enable_lora=True)

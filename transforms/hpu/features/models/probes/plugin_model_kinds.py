"""A hybrid that the plugin does not know by name gets blocks that fit its layers."""

from ....verify.probes._support import only_on_the_newest_tag
from ....verify.twins.probing import expect_right
from ...hybrid.probes._hybrids import LINEAR


def probe() -> None:
    only_on_the_newest_tag()
    expect_right("Qwen3NextForCausalLM", "qwen3_next", LINEAR, block_size=64)

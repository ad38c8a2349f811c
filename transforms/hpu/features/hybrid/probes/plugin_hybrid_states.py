"""Linear attention is right after a hit in the prefix cache."""

from ....verify.twins.probing import expect_right
from ._hybrids import LINEAR


def probe() -> None:
    expect_right("Qwen3NextForCausalLM", "qwen3_next", LINEAR, enable_prefix_caching=True)

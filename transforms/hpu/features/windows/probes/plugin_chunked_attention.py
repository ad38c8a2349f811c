"""Llama 4 without its vision tower is right beyond its first chunk."""

from ....verify.twins.probing import expect_right


def probe() -> None:
    expect_right("Llama4ForCausalLM", "llama4_text", {"no_rope_layer_interval": 2})

"""Gemma 2, whose attention has a soft cap, is right."""

from ....verify.twins.probing import expect_right


def probe() -> None:
    expect_right("Gemma2ForCausalLM", "gemma2")

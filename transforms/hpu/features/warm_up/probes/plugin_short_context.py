"""An engine serves a context that is shorter than a block."""

from ....verify.twins.probing import expect_right


def probe() -> None:
    expect_right("Qwen3ForCausalLM", "qwen3", max_model_len=100)

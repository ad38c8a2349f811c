"""A KV cache of `fp8` starts, and is right."""

from ....verify.twins.probing import expect_right


def probe() -> None:

    expect_right("LlamaForCausalLM", "llama", kv_cache_dtype="fp8")

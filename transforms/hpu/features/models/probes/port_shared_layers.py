"""Gemma 4 is right with layers that read the cache of others."""

from ....verify.probes._support import only_if_ported
from ....verify.twins.probing import expect_right


def probe() -> None:
    only_if_ported()
    layers = {"layer_types": ["sliding_attention", "full_attention"] * 2, "num_hidden_layers": 4}
    expect_right("Gemma4ForCausalLM", "gemma4_text", {"num_kv_shared_layers": 2, **layers})

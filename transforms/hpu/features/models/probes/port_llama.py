"""Llama resolves to vLLM's own model, where that ships."""

from ....verify.probes import NotNeeded, expect
from ....verify.probes._support import has_module

NATIVE = "vllm.model_executor.models.llama"


def probe() -> None:
    if not has_module(NATIVE):
        raise NotNeeded("vLLM has only one model for Llama")
    from vllm import ModelRegistry

    home = ModelRegistry.models["LlamaForCausalLM"].load_model_cls().__module__
    expect(home == NATIVE, f"Llama is served by {home}")

"""Qwen3.5 is right without its vision tower."""

from ....verify.probes import expect
from ....verify.probes._support import has_module
from ....verify.twins.probing import expect_right
from ._hybrids import LINEAR


def probe() -> None:
    from vllm import ModelRegistry

    known = ModelRegistry.get_supported_archs()
    has_whole = "Qwen3_5ForConditionalGeneration" in known and has_module(
        "vllm_gaudi.models.qwen3_5"
    )
    expect(not has_whole or "Qwen3_5ForCausalLM" in known, "Qwen3.5's text model is not registered")
    rope = {"rope_type": "default", "mrope_section": [11, 11, 10], "mrope_interleaved": True}
    rope |= {"rope_theta": 1e7, "partial_rotary_factor": 0.25}
    expect_right("Qwen3_5ForCausalLM", "qwen3_5_text", {"rope_parameters": rope, **LINEAR})

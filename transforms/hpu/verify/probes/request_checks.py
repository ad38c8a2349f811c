"""A setting that the engine would fail on is refused by name, by the limits of its own engine."""

import tempfile
from typing import Any

from . import expect


def processor(vocab_size: int) -> Any:
    from transformers import LlamaConfig
    from vllm import EngineArgs
    from vllm.v1.engine.input_processor import InputProcessor

    with tempfile.TemporaryDirectory() as folder:
        shape = {"vocab_size": vocab_size, "num_hidden_layers": 1, "max_position_embeddings": 256}
        LlamaConfig(architectures=["LlamaForCausalLM"], **shape).save_pretrained(folder)
        return InputProcessor(EngineArgs(folder, skip_tokenizer_init=True).create_engine_config())


def refusal(engine: Any, token: int = 1, **settings: Any) -> str:
    from vllm import SamplingParams

    try:
        prompt = {"type": "token", "prompt_token_ids": [token, token]}
        engine.process_inputs("a", prompt, SamplingParams(temperature=0, **settings), ("generate",))
    except Exception as error:  # in later releases, vLLM's own is no ValueError
        return str(error)
    return ""


def probe() -> None:
    small, large = processor(100), processor(200)
    expect("seed" in refusal(large, seed=2**64), "a seed of 65 bits is taken")
    stops: dict[str, Any] = {"stop_token_ids": [150], "min_tokens": 1}
    expect(not refusal(large, **stops), "a stop token within the vocabulary is refused")
    expect("stop_token_ids" in refusal(small, **stops), "one outside the vocabulary is taken")
    expect("prompt" in refusal(small, token=-9), "a negative token id is taken")
    endless = refusal(small, min_tokens=255, max_tokens=255)
    expect("min_tokens" in endless, "a min_tokens beyond the context is taken")

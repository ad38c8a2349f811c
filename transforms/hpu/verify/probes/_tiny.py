"""A real engine on a tiny model."""

import os
import tempfile
from typing import Any

BLOCKS = 8


def tiny_engine(kind: str, **settings: Any) -> Any:
    """With three layers of random weights."""
    from transformers import AutoConfig, AutoModelForCausalLM

    sizes = {"vocab_size": 256, "hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 3}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2, "initializer_range": 0.2}
    with tempfile.TemporaryDirectory() as folder:
        config = AutoConfig.for_model(kind, **sizes, **heads)
        AutoModelForCausalLM.from_config(config).bfloat16().save_pretrained(folder)
        return engine_on(folder, **settings)


def engine_on(folder: str, **settings: Any) -> Any:
    """In this process, which a step of a probe has to itself."""
    from vllm import LLM

    os.environ.update(VLLM_ENABLE_V1_MULTIPROCESSING="0", VLLM_SKIP_WARMUP="true")
    limits = {"max_model_len": 256, "max_num_seqs": 4, "num_gpu_blocks_override": BLOCKS}
    return LLM(folder, skip_tokenizer_init=True, enforce_eager=True, **limits, **settings)


def first_scores(engine: Any, *prompts: list[int]) -> list[float]:
    """For each prompt, the logprob of the best token in its first step of decoding."""
    from vllm import SamplingParams

    params = SamplingParams(temperature=0, max_tokens=2, logprobs=0, ignore_eos=True)
    answers = engine.generate([{"prompt_token_ids": it} for it in prompts], params, use_tqdm=False)
    return [next(iter(it.outputs[0].logprobs[1].values())).logprob for it in answers]

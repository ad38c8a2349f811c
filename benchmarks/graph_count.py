"""Count the graphs that an engine compiles. It runs in vLLM's environment, simulated.

Its arguments are settings of the engine, as JSON. `benchmarks.step --graphs` starts it.
"""

import json
import os
import sys
import tempfile
from typing import Any

import torch
from transformers import LlamaConfig
from vllm import LLM, SamplingParams

MARK = "result: "
# The fewest that cover all sizes of the requests below.
BUCKETS = {
    "VLLM_BUCKETING_STRATEGY": "lin",
    **{f"VLLM_PROMPT_QUERY_BUCKET_{end}": "128" for end in ("MIN", "STEP", "MAX")},
    **{f"VLLM_DECODE_BLOCK_BUCKET_{end}": "16" for end in ("MIN", "STEP", "MAX")},
}
REQUESTS: list[dict[str, Any]] = [
    {"temperature": 0},
    {},
    {"top_k": 20, "top_p": 0.95},
    {"top_p": 0.2, "seed": 1},
    {"repetition_penalty": 1.1},
    {"logprobs": 5},
    {"prompt_logprobs": 2},
]


def graphs() -> int:
    return torch._dynamo.utils.counters["stats"]["unique_graphs"]


def main(settings: str = "{}") -> None:
    os.environ.update(BUCKETS, VLLM_SKIP_WARMUP="false")
    with tempfile.TemporaryDirectory() as folder:
        sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 1}
        shape = {"vocab_size": 256, "num_hidden_layers": 1, "max_position_embeddings": 128, **sizes}
        LlamaConfig(architectures=["LlamaForCausalLM"], **shape).save_pretrained(folder)
        given = {"dtype": "bfloat16", "load_format": "dummy", "skip_tokenizer_init": True}
        limits = {"max_num_seqs": 4, "max_num_batched_tokens": 128, "num_gpu_blocks_override": 16}
        engine = LLM(folder, **given, **limits, **json.loads(settings))
    warmed_up = graphs()
    for rows in (1, 2, 3, len(REQUESTS)):
        for first in range(0, len(REQUESTS), rows):
            asked = REQUESTS[first : first + rows]
            prompts = [{"prompt_token_ids": [1, 2, 3][at % 3 :] * 3} for at in range(len(asked))]
            params = [SamplingParams(max_tokens=12, ignore_eos=True, **it) for it in asked]
            engine.generate(prompts, params, use_tqdm=False)
    print(MARK + json.dumps([warmed_up, graphs() - warmed_up]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

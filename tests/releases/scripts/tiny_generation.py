"""Each greedy answer's error on a tiny model: FOLDER KIND MODEL_SETTINGS ENGINE_SETTINGS."""

import json
import sys

from tiny_models import error_of, make_model, random_tokens
from vllm import LLM, SamplingParams


def main(folder, kind, shape, settings):
    model = make_model(folder, kind, **shape)
    defaults = {"max_model_len": 512, "max_num_seqs": 4, "num_gpu_blocks_override": 32}
    llm = LLM(folder, enforce_eager=True, **defaults | settings)
    prompts = [random_tokens(length, length) for length in (20, 45, 60, 30, 300)]
    params = SamplingParams(temperature=0, max_tokens=12, ignore_eos=True, logprobs=0)
    answers = llm.generate([{"prompt_token_ids": prompt} for prompt in prompts], params)
    return [error_of(model, answer) for answer in answers]


if __name__ == "__main__":
    print("RESULT", json.dumps(main(*sys.argv[1:3], *map(json.loads, sys.argv[3:]))))

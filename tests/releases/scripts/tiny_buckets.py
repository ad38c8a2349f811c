"""The largest decode bucket before and after many requests share one long prefix: FOLDER."""

import json
import sys

from tiny_models import error_of, make_model, random_tokens
from vllm import LLM, SamplingParams

CACHE_BLOCKS = 20


def largest_bucket(worker):
    return max(blocks for _, _, blocks in worker.model_runner.bucketing_manager.decode_buckets)


def main(folder):
    model = make_model(folder, "llama")
    settings = {"max_model_len": 1024, "max_num_seqs": 16, "num_gpu_blocks_override": CACHE_BLOCKS}
    llm = LLM(folder, enforce_eager=True, **settings)
    [warmed_up] = llm.collective_rpc(largest_bucket)
    prompts = [random_tokens(6 * 128, 0) + random_tokens(5, seed) for seed in range(12)]
    params = SamplingParams(temperature=0, max_tokens=6, ignore_eos=True, logprobs=0)
    answers = llm.generate([{"prompt_token_ids": prompt} for prompt in prompts], params)
    [used] = llm.collective_rpc(largest_bucket)
    errors = [error_of(model, answer) for answer in answers]
    return {"cache": CACHE_BLOCKS, "warmed up": warmed_up, "used": used, "errors": errors}


if __name__ == "__main__":
    print("RESULT", json.dumps(main(sys.argv[1])))

"""The error of each answer in a batch of two adapters and the base model: FOLDER SETTINGS."""

import json
import sys
from pathlib import Path

from tiny_models import VOCABULARY, error_of, make_adapter, make_model, random_tokens, with_adapter
from vllm import LLM, SamplingParams
from vllm.lora.request import LoRARequest

ENGINE = {"max_model_len": 1024, "max_num_seqs": 4, "num_gpu_blocks_override": 32}
LORA = {"enable_lora": True, "max_loras": 2, "max_lora_rank": 8}


def main(folder, settings):
    judges = {None: make_model(folder / "model", "llama")}
    for number in (1, 2):
        path = make_adapter(folder / f"adapter{number}", number)
        judges[LoRARequest(f"adapter{number}", number, path)] = with_adapter(folder / "model", path)
    llm = LLM(str(folder / "model"), enforce_eager=True, **ENGINE | LORA | settings)

    base, first, second = judges
    adapters = [first, base, second, first, second, base]
    if "speculative_config" in settings:
        # Where every token has successors in the prompt, each step has drafts.
        prompts = [[*range(VOCABULARY if n % 3 else 9), *random_tokens(8, n)] for n in range(6)]
    else:
        # The second shares its forward pass with a part of the third.
        prompts = [random_tokens(length, length) for length in (300, 120, 150, 30, 20, 45)]
    logprobs = None if "speculative_config" in settings else 0
    params = SamplingParams(temperature=0, max_tokens=12, ignore_eos=True, logprobs=logprobs)
    answers = llm.generate(
        [{"prompt_token_ids": prompt} for prompt in prompts], params, lora_request=adapters
    )
    return [error_of(judges[a], answer) for a, answer in zip(adapters, answers, strict=True)]


if __name__ == "__main__":
    print("RESULT", json.dumps(main(Path(sys.argv[1]), json.loads(sys.argv[2]))))

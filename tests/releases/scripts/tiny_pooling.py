"""The error of a tiny embedder's outputs, by case: FOLDER KIND MODEL_SETTINGS ENGINE_SETTINGS."""

import json
import sys

import torch
import transformers
from tiny_models import make_model, random_tokens
from vllm import LLM, PoolingParams

LONGEST = 512
STEM = random_tokens(300, 0)
CASES = {
    "one chunk": [random_tokens(length, length) for length in (1, 20, 100)],
    "chunks": [random_tokens(length, length) for length in (50, 300, 7, 200, 129)],
    "full length": [random_tokens(LONGEST, 1)],
    "new prefix": [STEM],
    "shared prefix": [STEM[:128] + random_tokens(9, 2), STEM, STEM[:256], random_tokens(30, 3)],
}


@torch.no_grad()
def error(model, prompt, output, pooling):
    states = model(torch.tensor([prompt])).last_hidden_state[0]
    true = {"ALL": states, "LAST": states[-1], "CLS": states[0], "MEAN": states.mean(0)}[pooling]
    return round(
        (torch.nn.functional.normalize(true, dim=-1) - output).norm(dim=-1).max().item(), 3
    )


def run(engine, prompts, task, abort_after_a_step=()):
    """With a bounded number of steps, so that a request that is never scheduled is an error."""
    for number, prompt in enumerate(prompts):
        name = engine.add_request(
            f"{number}", {"prompt_token_ids": prompt}, PoolingParams(task=task)
        )
        if number in abort_after_a_step:
            engine.step()
            engine.abort_request([name], internal=True)
    outputs = {}
    for _ in range(100):
        if engine.has_unfinished_requests():
            outputs |= {int(it.request_id): it.outputs.data for it in engine.step() if it.finished}
    assert len(outputs) == len(prompts) - len(abort_after_a_step), outputs.keys()
    return [(prompts[number], output.float()) for number, output in outputs.items()]


def main(folder, kind, shape, settings):
    model = make_model(folder, kind, transformers.AutoModel, **shape)
    defaults = {"max_model_len": LONGEST, "max_num_seqs": 4, "enforce_eager": True}
    defaults["num_gpu_blocks_override"] = 64  # a compiled step copies the whole cache
    engine = LLM(folder, runner="pooling", **defaults | settings).llm_engine
    pooling = engine.model_config.pooler_config.seq_pooling_type

    def worst(results, pooling=pooling):
        return max(error(model, *result, pooling) for result in results)

    errors = {name: worst(run(engine, prompts, "embed")) for name, prompts in CASES.items()}
    errors["every token"] = worst(run(engine, CASES["chunks"], "token_embed"), "ALL")
    late = [random_tokens(length, length) for length in (400, 40, 260)]
    errors["abort"] = worst(run(engine, late, "embed", abort_after_a_step=[0]))
    return errors


if __name__ == "__main__":
    print("RESULT", json.dumps(main(*sys.argv[1:3], *map(json.loads, sys.argv[3:]))))

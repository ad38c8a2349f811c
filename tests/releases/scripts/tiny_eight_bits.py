"""Serve a tiny checkpoint of each kind, and ask transformers too: FOLDER ENGINE_SETTINGS KIND...

Each kind gives its error, or why it did not start. The error is the root mean square over the
logprobs of the whole vocabulary, at the worst step. Beside it are the least errors against a model
in which one matrix has twice its scale, or is transposed.
"""

import json
import multiprocessing
import re
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
from eight_bit_checkpoints import Kind, make_checkpoint
from tiny_models import VOCABULARY, random_tokens
from vllm import LLM, SamplingParams
from vllm.plugins import load_general_plugins

SMALL = {"max_model_len": 128, "max_num_seqs": 2, "num_gpu_blocks_override": 8}


def trial(folder, name, settings):
    model = make_checkpoint(folder, [*map(Kind.named, name.split(" + "))])
    try:
        llm = LLM(folder, max_logprobs=VOCABULARY, **SMALL | {"enforce_eager": True} | settings)
        prompts = [{"prompt_token_ids": random_tokens(length, length)} for length in (20, 45)]
        params = SamplingParams(temperature=0, max_tokens=4, ignore_eos=True, logprobs=VOCABULARY)
        answers = llm.generate(prompts, params)
    except Exception as problem:
        traceback.print_exc()
        return {"problem": f"{type(problem).__name__}: {problem}"}
    llm.llm_engine.engine_core.shutdown()
    # Qwen3 normalises its queries and keys, so their scales change nothing.
    pattern = r"(?<!\.[qk])_proj" if model.config.model_type == "qwen3_moe" else "_proj.weight"
    weights = [it for name, it in model.named_parameters() if re.search(pattern, name)]
    return {
        "error": error(model, answers),
        "doubled": min(error_with(2 * it, it, model, answers) for it in weights),
        "transposed": min(
            error_with(it.mT.reshape(it.shape), it, model, answers) for it in weights
        ),
    }


def error_with(wrong, weight, model, answers):
    right, weight.data = weight.data, wrong
    found = error(model, answers)
    weight.data = right
    return found


@torch.no_grad()
def error(model, answers):
    differences = []
    for answer in answers:
        prompt, output = answer.prompt_token_ids, answer.outputs[0]
        logits = model(torch.tensor([[*prompt, *output.token_ids]])).logits[0, len(prompt) - 1 : -1]
        served = [[step[token].logprob for token in range(VOCABULARY)] for step in output.logprobs]
        differences.append(torch.tensor(served) - logits.log_softmax(-1))
    return round(torch.cat(differences).square().mean(-1).sqrt().max().item(), 3)


def main(folder, settings, *names):
    load_general_plugins()
    results = {}
    for number, name in enumerate(names):
        # Importing takes most of a start, so each engine is a fork.
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
            own = str(Path(folder, str(number)))
            results[name] = process.submit(trial, own, name, json.loads(settings)).result()
    return results


if __name__ == "__main__":
    print("RESULT", json.dumps(main(*sys.argv[1:])))

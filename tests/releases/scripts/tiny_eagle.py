"""A windowed model's greedy tokens without a drafter, and with two drafts of EAGLE's: FOLDER."""

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from tiny_models import WIDTH, make_model
from vllm import LLM, SamplingParams

SETTINGS = {"max_model_len": 256, "num_gpu_blocks_override": 16, "enforce_eager": True}


def make_head(folder):
    make_model(folder, "llama", num_hidden_layers=1)
    stored = load_file(folder / "model.safetensors")
    weights = {
        name.removeprefix("model."): it.clone() for name, it in stored.items() if ".layers." in name
    }
    del weights["layers.0.input_layernorm.weight"]
    weights["fc.weight"] = torch.eye(WIDTH, 2 * WIDTH).bfloat16()
    save_file(weights, folder / "model.safetensors")
    return str(folder)


def main(folder):
    make_model(folder / "target", "mistral", sliding_window=40)
    drafts = {"method": "eagle", "model": make_head(folder / "head"), "num_speculative_tokens": 2}
    prompt, params = (
        {"prompt_token_ids": [*range(5, 65)]},
        SamplingParams(temperature=0, max_tokens=6),
    )
    engines = (
        LLM(str(folder / "target"), speculative_config=it, **SETTINGS) for it in (None, drafts)
    )
    return [[*llm.generate(prompt, params)[0].outputs[0].token_ids] for llm in engines]


if __name__ == "__main__":
    print("RESULT", json.dumps(main(Path(sys.argv[1]))))

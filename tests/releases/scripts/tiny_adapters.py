"""Offline requests whose adapters were never added: FOLDER. Gives each one's error, or None."""

import json
import sys
from pathlib import Path

from safetensors.torch import load_file, save_file
from tiny_models import WIDTH, make_adapter, make_model
from vllm import LLM, SamplingParams
from vllm.lora.request import LoRARequest

WEIGHTS = "adapter_model.safetensors"


def main(folder):
    make_model(folder / "model", "llama")
    paths = {
        "missing": folder / "missing",
        "truncated": make_adapter(folder / "truncated", 1),
        "too wide": of_one_layer(folder / "wide", 2, width=2 * WIDTH),
        "embeddings": make_adapter(folder / "embeddings", 3),
        "good": of_one_layer(folder / "good", 4),
    }
    (Path(paths["truncated"]) / WEIGHTS).write_bytes(b"")
    limits = {"max_model_len": 256, "max_num_seqs": 4, "num_gpu_blocks_override": 8}
    llm = LLM(str(folder / "model"), enforce_eager=True, enable_lora=True, **limits)

    def attempt(number, name):
        adapter = LoRARequest(name, number, str(paths[name]))
        try:
            llm.generate(
                {"prompt_token_ids": [5]}, SamplingParams(max_tokens=2), lora_request=adapter
            )
        except ValueError as error:
            return str(error)

    errors = {name: attempt(number, name) for number, name in enumerate(paths, 1)}
    llm.llm_engine.pin_lora(len(paths))
    return errors | {"beside a pin": attempt(9, "good")}


def of_one_layer(folder, seed, **shape):
    path = Path(make_adapter(folder, seed, **shape))
    weights = {name: it for name, it in load_file(path / WEIGHTS).items() if "o_proj" in name}
    save_file(weights, path / WEIGHTS)
    return path


if __name__ == "__main__":
    print("RESULT", json.dumps(main(Path(sys.argv[1]))))

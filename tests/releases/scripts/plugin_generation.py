"""Generate over Intel's plugin with a LoRA adapter and a registered oink provider: MODEL FOLDER."""

import json
import sys
from collections import Counter
from pathlib import Path

import torch
from forge_hpu.verify.probes._oink import register
from safetensors.torch import save_file
from transformers import AutoConfig
from vllm import LLM, SamplingParams
from vllm.lora.request import LoRARequest

RANK = 8


def write_adapter(model, folder):
    config = AutoConfig.from_pretrained(model)
    torch.manual_seed(0)
    weights = {}
    for layer in range(config.num_hidden_layers):
        prefix = f"base_model.model.model.layers.{layer}.self_attn.o_proj"
        weights[f"{prefix}.lora_A.weight"] = torch.randn(RANK, config.hidden_size) / 4
        weights[f"{prefix}.lora_B.weight"] = torch.randn(config.hidden_size, RANK) / 4
    save_file(weights, folder / "adapter_model.safetensors")
    settings = {"r": RANK, "lora_alpha": RANK, "target_modules": ["o_proj"]}
    (folder / "adapter_config.json").write_text(json.dumps(settings))


def describe_layer(model):
    layer = next(m for name, m in model.named_modules() if name.endswith("self_attn.o_proj"))
    return type(layer).__name__, type(layer.base_layer).__name__, layer.base_layer.num_chunks


def main(model, folder):
    write_adapter(model, folder)
    calls = register()
    llm = LLM(model, max_model_len=256, enforce_eager=True, enable_lora=True, max_lora_rank=RANK)
    calls.clear()

    def generate(adapter):
        params = SamplingParams(temperature=0, max_tokens=4)
        [answer] = llm.generate("The capital of France is", params, lora_request=adapter)
        return answer.outputs[0].text

    return {
        "plain": generate(None),
        "adapted": generate(LoRARequest("random", 1, str(folder))),
        "layer": llm.apply_model(describe_layer)[0],
        "oink": Counter(calls),
    }


if __name__ == "__main__":
    print("RESULT", json.dumps(main(sys.argv[1], Path(sys.argv[2]))))

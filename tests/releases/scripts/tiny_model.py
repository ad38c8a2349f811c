"""Generate from a tiny random model, and ask transformers too: TYPE FOLDER SETTINGS."""

import json
import sys

import torch
from transformers import AutoConfig, AutoModelForCausalLM
from vllm import LLM, SamplingParams

SIZES = {
    "vocab_size": 256,
    "hidden_size": 64,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "max_position_embeddings": 256,
    "initializer_range": 0.1,
    "eos_token_id": None,
}
EXPERTS = {
    "num_experts": 4,
    "num_experts_per_tok": 2,
    "moe_intermediate_size": 32,
    "norm_topk_prob": False,  # Mixtral always normalises
}
PROMPTS = [[5, 200, 17, 130, 9], list(range(100, 160, 3))]  # from each half of the vocabulary
TOKENS = 8


def main(model_type, folder, settings):
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(model_type, **SIZES, **EXPERTS))
    model.bfloat16().save_pretrained(folder)  # the plugin runs nothing wider
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    small = {"max_model_len": 128, "max_num_seqs": 2, "num_gpu_blocks_override": 8}
    llm = LLM(folder, skip_tokenizer_init=True, **small, **settings)

    def served(**params):
        prompts = [{"prompt_token_ids": prompt} for prompt in PROMPTS]
        answers = llm.generate(prompts, SamplingParams(max_tokens=TOKENS, **params))
        return [answer.outputs[0].token_ids for answer in answers]

    def shortfalls(prompt, tokens):
        """How far each token's logit lies below the best one, by transformers."""
        logits = model(torch.tensor([prompt + tokens[:-1]])).logits[0, len(prompt) - 1 :]
        return (logits.amax(-1) - logits[range(len(tokens)), tokens]).tolist()

    return {
        "shortfalls": list(map(shortfalls, PROMPTS, served(temperature=0))),
        "seeded": [served(temperature=2, seed=seed) for seed in (1, 1, 2)],
    }


if __name__ == "__main__":
    print("RESULT", json.dumps(main(sys.argv[1], sys.argv[2], json.loads(sys.argv[3]))))

"""Tiny random models and LoRA adapters, and transformers as their judge."""

import json
import random
from pathlib import Path

import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers

VOCABULARY, WIDTH, RANK = 512, 128, 8
SHAPE = {
    "vocab_size": VOCABULARY,
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "max_position_embeddings": 1024,
    "initializer_range": 0.1,
    "tie_word_embeddings": False,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}


def make_model(folder, kind, auto=transformers.AutoModelForCausalLM, **settings):
    """Save a model with a tokenizer, and give it in float32."""
    torch.manual_seed(0)
    model = auto.from_config(transformers.AutoConfig.for_model(kind, **SHAPE | settings))
    model.bfloat16().save_pretrained(folder)
    words = Tokenizer(models.WordLevel({f"w{i}": i for i in range(VOCABULARY)}, "w0"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(folder)
    return auto.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")


def make_adapter(folder, seed, width=WIDTH):
    """For the embedding, a projection and the head: each takes its rows in its own way."""
    torch.manual_seed(seed)
    shapes = {
        "model.embed_tokens.lora_embedding_A": (RANK, VOCABULARY),
        "model.embed_tokens.lora_embedding_B": (WIDTH, RANK),
        "model.layers.0.self_attn.o_proj.lora_A.weight": (RANK, width),
        "model.layers.0.self_attn.o_proj.lora_B.weight": (width, RANK),
        "lm_head.lora_A.weight": (RANK, WIDTH),
        "lm_head.lora_B.weight": (VOCABULARY, RANK),
    }
    weights = {f"base_model.model.{n}": (torch.randn(s) / 6).bfloat16() for n, s in shapes.items()}
    Path(folder).mkdir()
    save_file(weights, Path(folder, "adapter_model.safetensors"))
    targets = ["embed_tokens", "o_proj", "lm_head"]
    settings = {"r": RANK, "lora_alpha": RANK, "target_modules": targets}
    Path(folder, "adapter_config.json").write_text(json.dumps(settings))
    return str(folder)


def with_adapter(model_folder, adapter_folder):
    """The model, with the adapter added to its weights."""
    model = transformers.AutoModelForCausalLM.from_pretrained(model_folder, dtype=torch.float32)
    weights = load_file(Path(adapter_folder, "adapter_model.safetensors"))
    for name in [name for name in weights if "_A" in name]:
        change = weights[name.replace("_A", "_B")].float() @ weights[name].float()
        layer = model.get_submodule(name.removeprefix("base_model.model.").partition(".lora")[0])
        layer.weight.data += change.T if "embedding" in name else change
    return model


def random_tokens(count, seed):
    return random.Random(seed).choices(range(3, VOCABULARY), k=count)


@torch.no_grad()
def error(model, prompt, tokens, logprobs=None):
    """Of a greedy answer: how far a token lies below the best one, or its logprob from the true."""
    true = model(torch.tensor([[*prompt, *tokens]])).logits[0, len(prompt) - 1 : -1].log_softmax(-1)
    chosen = true[range(len(tokens)), list(tokens)]
    errors = true.amax(-1) - chosen
    if logprobs:
        errors = errors.maximum((torch.tensor(logprobs) - chosen).abs())
    return round(errors.max().item(), 3)


def error_of(model, answer):
    """The same for one of vLLM's outputs."""
    tokens, entries = answer.outputs[0].token_ids, answer.outputs[0].logprobs or []
    logprobs = [entry[token].logprob for entry, token in zip(entries, tokens, strict=False)]
    return error(model, answer.prompt_token_ids, tokens, logprobs)

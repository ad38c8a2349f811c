"""Make a drafter for the tiny model. It knows the model's habits, so some drafts are right."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file

from .vocabulary import COMMON, successor

_LAYER_GAIN = 0.8


def save_head(method: str, target: Any, folder: Path, normal: Callable[..., torch.Tensor]) -> None:
    """It has fewer heads for keys than the model, so that its cache has another shape."""
    width, is_third = target.config.hidden_size, method == "eagle3"
    settings = target.config.to_dict() | {"num_hidden_layers": 1, "num_key_value_heads": 1}
    config = transformers.LlamaConfig(**settings | {"model_type": "llama", "sliding_window": None})
    config.architectures = ["LlamaForCausalLM"]
    weights = {}
    for name, like in transformers.LlamaModel(config).layers.state_dict().items():
        reads_both = is_third and name.endswith(("q_proj.weight", "k_proj.weight", "v_proj.weight"))
        drawn = like if like.dim() == 1 else normal(len(like), like.shape[1] * (1 + reads_both))
        weights[f"layers.{name}"] = drawn * (_LAYER_GAIN if "o_proj" in name else 1)
    # The first columns take a token's embedding: the next one's, or this one's for EAGLE3.
    others = normal(width, width * (1 + is_third)) / 4
    weights["fc.weight"] = torch.cat([torch.eye(width), others], 1)
    if is_third:
        config.draft_vocab_size, config.eagle_aux_hidden_state_layer_ids = len(COMMON), [0, 1, 2]
        guesses = torch.tensor([successor(successor(it)) for it in COMMON])
        weights |= dict.fromkeys(("norm.weight", "layers.0.hidden_norm.weight"), torch.ones(width))
        weights["lm_head.weight"] = target.model.embed_tokens.weight[list(COMMON)]
    else:
        del weights["layers.0.input_layernorm.weight"]
    stored = {name: it.bfloat16() for name, it in weights.items()}
    config.save_pretrained(folder)
    mapping = {"d2t": guesses - torch.arange(len(COMMON))} if is_third else {}
    save_file(stored | mapping, folder / "model.safetensors")

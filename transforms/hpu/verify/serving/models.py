"""Make the tiny random models, and compute what they should answer, in float32 on the CPU."""

import copy
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models

from . import vocabulary
from .engine import ADAPTER_RANK, ADAPTERS, HEAD, MAX_LENGTH
from .heads import save_head
from .scores import Array
from .vocabulary import COMMON, EOS, FLAT, successor

_WIDTH, _EXPERTS = 128, 4
_SHAPE = {
    "vocab_size": vocabulary.SIZE,
    "hidden_size": _WIDTH,
    "intermediate_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": MAX_LENGTH,
    "tie_word_embeddings": False,
    "bos_token_id": None,
    "eos_token_id": EOS,
}
_KINDS: dict[str, tuple[str, dict[str, Any]]] = {
    "dense": ("llama", {}),
    "eagle": ("mistral", {"sliding_window": 72}),
    "eagle3": ("llama", {}),
    "embedder": ("qwen2", {}),
    "experts": ("mixtral", {"num_local_experts": _EXPERTS, "num_experts_per_tok": 2}),
}
# The usual initialisation attends to all tokens alike, and then no single one matters. With these
# gains each head looks at a few, and what it finds there decides the next token.
_GAINS = {"q_proj": 1.4, "k_proj": 1.4, "o_proj": 1.6, "embed_tokens": _WIDTH**0.5}
_COMMON_GAIN, _SUCCESSOR_GAIN, _ADAPTER_GAIN = 2.5, 11.0, 0.5
_ADAPTED = ("q_proj", "v_proj", "o_proj", "up_proj", "down_proj")


class Model:
    """Is written to a folder, from which an engine loads it."""

    def __init__(self, kind: str, folder: Path) -> None:
        self.folder = folder
        self._generator = torch.Generator().manual_seed(0)
        architecture, settings = _KINDS[kind]
        config = transformers.AutoConfig.for_model(architecture, **_SHAPE, **settings)
        network = transformers.AutoModelForCausalLM.from_config(config).requires_grad_(False)
        self._randomise(network)
        if kind == "experts":
            self._route_by_token(network)
        network.to(torch.bfloat16).save_pretrained(folder)
        save_tokenizer(folder / "tokenizer")
        # Loaded anew, since the cast has also rounded the rotary frequencies.
        base = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        self.networks: dict[int | None, Any] = {None: base.requires_grad_(False)}
        if kind == "dense":
            self.networks |= {
                n: adapt(base, folder / f"adapter-{n}", self._normal) for n in ADAPTERS
            }
        if kind.startswith("eagle"):
            save_head(kind, base, folder / HEAD, self._normal)

    def logits(self, tokens: Sequence[int], adapter: int | None) -> Array:
        """A row for each position, of the token that follows it."""
        logits: Array = self.networks[adapter](torch.tensor([tokens])).logits[0].double().numpy()
        return logits

    def embedding(self, tokens: Sequence[int]) -> Array:
        last = self.networks[None].model(torch.tensor([tokens])).last_hidden_state[0, -1]
        embedding: Array = (last / last.norm()).double().numpy()
        return embedding

    def _normal(self, *shape: int) -> torch.Tensor:
        """A matrix that keeps the size of what it multiplies."""
        drawn: torch.Tensor = torch.randn(shape, generator=self._generator) / shape[-1] ** 0.5
        return drawn.bfloat16().float()

    def _randomise(self, network: Any) -> None:
        for name, weight in network.named_parameters():
            if "norm" not in name:
                weight.copy_(self._normal(*weight.shape) * _GAINS.get(name.split(".")[-2], 1))
        head, embeddings = network.lm_head.weight, network.model.embed_tokens.weight
        head[[EOS, *COMMON]] *= _COMMON_GAIN
        head[list(map(successor, COMMON))] += embeddings[list(COMMON)] * _SUCCESSOR_GAIN / _WIDTH
        head[list(FLAT)] = 0

    def _route_by_token(self, network: Any) -> None:
        """Rounding must not change the experts, so routers read channels that no layer writes."""
        orders = torch.rand(vocabulary.SIZE, _EXPERTS, generator=self._generator).argsort()
        network.model.embed_tokens.weight[:, :_EXPERTS] = orders - (_EXPERTS - 1) / 2
        for name, weight in network.named_parameters():
            if name.endswith("gate.weight"):
                order = torch.randperm(_EXPERTS, generator=self._generator)
                weight.copy_(torch.eye(_EXPERTS, _WIDTH)[order])
            elif any(part in name for part in ("o_proj", "down_proj", ".w2.")):
                weight[..., :_EXPERTS, :] = 0


def adapt(
    base: Any,
    folder: Path,
    normal: Callable[..., torch.Tensor],
    among: Callable[[str], bool] = bool,
) -> Any:
    """Write a LoRA adapter, and give the network that has it merged in."""
    merged, weights = copy.deepcopy(base), {}
    for name, layer in merged.named_modules():
        if name.endswith(_ADAPTED) and among(name):
            down = normal(ADAPTER_RANK, layer.in_features)
            up = normal(layer.out_features, ADAPTER_RANK) * _ADAPTER_GAIN
            up[~layer.weight.any(1)] = 0  # routers read what no layer writes
            layer.weight += up @ down
            weights[f"base_model.model.{name}.lora_A.weight"] = down
            weights[f"base_model.model.{name}.lora_B.weight"] = up
    folder.mkdir()
    save_file(weights, folder / "adapter_model.safetensors")
    settings = {"r": ADAPTER_RANK, "lora_alpha": ADAPTER_RANK, "target_modules": _ADAPTED}
    (folder / "adapter_config.json").write_text(json.dumps(settings))
    return merged


def save_tokenizer(folder: Path, marks: Sequence[str] = (), **named: str) -> Any:
    """`marks` take the place of the last tokens, and `named` are attributes for some of them."""
    names = [character or vocabulary.EOS_TEXT for character in vocabulary.CHARACTERS]
    names[len(names) - len(marks) :] = marks
    tokenizer = Tokenizer(models.BPE({name: token for token, name in enumerate(names)}, []))
    tokenizer.decoder = decoders.Fuse()
    tokenizer.add_special_tokens([*marks])
    named |= {"eos_token": vocabulary.EOS_TEXT}
    saved = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **named)
    saved.save_pretrained(folder)
    # Without a config, of any model, later releases of vLLM wait two seconds and look again.
    (folder / "config.json").write_text('{"model_type": "bert"}')
    return saved

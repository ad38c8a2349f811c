"""Ask vLLM which LoRA wrapper a layer would get, without building the layer."""

import itertools
from typing import Any

import torch

# Whether LoRA is fully sharded, and how many modules the layer packs.
SETTINGS = tuple(itertools.product((False, True), (1, 2, 3)))


def bare(layer_class: Any) -> Any:
    layer = layer_class.__new__(layer_class)
    torch.nn.Module.__init__(layer)
    return layer


def wrappers(layer_class: Any, tp_size: int = 1) -> list[str | None]:
    """For each of `SETTINGS`, the name of the first wrapper that accepts such a layer."""
    from vllm.config.lora import LoRAConfig
    from vllm.lora import utils

    layer = bare(layer_class)
    layer.tp_size = tp_size

    def first(sharded: bool, packed: int) -> str | None:
        layer.output_sizes = [16] * packed
        question = {
            "source_layer": layer,
            "lora_config": LoRAConfig(fully_sharded_loras=sharded),
            "packed_modules_list": ["module"] * packed,
            "model_config": None,
        }
        accepting = (w for w in utils._all_lora_classes if w.can_replace_layer(**question))
        return next((wrapper.__name__ for wrapper in accepting), None)

    return [first(*setting) for setting in SETTINGS]


def wrap(layer: torch.nn.Module) -> Any:
    """The layer as a model with LoRA enabled would hold it."""
    from vllm.config.lora import LoRAConfig
    from vllm.lora.utils import from_layer

    return from_layer(layer, 1, LoRAConfig(lora_dtype=torch.float32), ["module"])

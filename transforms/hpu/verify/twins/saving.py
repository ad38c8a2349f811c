"""Write a twin's weights and config, in the form in which its model is published."""

import copy
import json
import re
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from transformers import PretrainedConfig

from . import mxfp4, quantizing
from .shrinking import Settings
from .weights import Network

_NESTED_TOWERS = ("clip_vision_model", "siglip_vision_model")


def save(network: Network, architecture: str, quantization: Settings, folder: Path) -> bool:
    """Whether it could be quantized as asked. The network gets the weights that the file means."""
    config, path = copy.deepcopy(network.config), folder / "model.safetensors"
    if quantization.get("quant_method") == "mxfp4" and config.model_type == "gpt_oss":
        save_file(mxfp4.packed(network.state_dict()), path)
        config.quantization_config = quantization
    else:
        # Only the file has the names that the formats know, and a layer for each expert.
        rounded(network).save_pretrained(folder)
        stored = {name: it.clone() for name, it in load_file(path).items()}
        if quantizing.can_store(quantization):
            stored, meant, config.quantization_config = quantizing.quantize(stored, quantization)
            save_file(meant, path, {"format": "pt"})
            loaded = type(network).from_pretrained(folder, dtype=torch.float32)
            network.load_state_dict(loaded.state_dict())
        if config.model_type == "qwen3_vl_moe":  # published with a row for each input
            own = network.state_dict()
            stored |= {
                k: it.mT.bfloat16().contiguous() for k, it in own.items() if ".experts." in k
            }
        save_file({_mended(name, config): it for name, it in stored.items()}, path)
    config.architectures, config.dtype = [architecture], torch.bfloat16
    config.save_pretrained(folder)
    # vLLM would choose Llama 4's switch by the length of the context, which has shrunk.
    if tunes := getattr(config.get_text_config(), "attn_temperature_tuning", None):
        generation = {"attn_temperature_tuning": tunes}
        (folder / "generation_config.json").write_text(json.dumps(generation))
    return not quantization or hasattr(config, "quantization_config")


def rounded(network: Network) -> Network:
    network = copy.deepcopy(network)
    for weight in network.state_dict(keep_vars=True).values():
        if weight.is_floating_point():
            weight.data = weight.data.bfloat16()
    return network


def _mended(name: str, config: PretrainedConfig) -> str:
    """transformers saves some parts of a model with towers a level too deep, or too high."""
    if getattr(getattr(config, "vision_config", None), "model_type", None) in _NESTED_TOWERS:
        name = re.sub(r"vision_tower\.(?!vision_model)", "vision_tower.vision_model.", name)
    name = name.replace("model.language_model.model.", "model.language_model.")
    return name.replace("language_model.visual.", "visual.")

"""Let LoRA recognise a plugin's layers."""

import torch


def is_plugin_subclass(layer: object, kind: type) -> bool:
    """Whether the layer's class is from outside vLLM, and its nearest ancestor inside is `kind`.

    `isinstance` would be wrong: vLLM's merged and QKV layers derive from its column layer, and
    need wrappers of their own.
    """
    ancestors = (cls for cls in type(layer).__mro__ if issubclass(cls, torch.nn.Module))
    nearest = next((cls for cls in ancestors if cls.__module__.split(".")[0] == "vllm"), None)
    return nearest is kind and type(layer) is not kind

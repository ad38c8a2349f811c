"""Norms that some of vLLM's models make and never call, and that transformers does not save."""

from collections.abc import Iterator

import torch


def of(model: torch.nn.Module) -> set[str]:
    """The names of their weights."""
    layers = model.named_modules()
    return {f"{name}.{norm}.weight" for name, layer in layers for norm in _unused(layer)}


def _unused(layer: torch.nn.Module) -> Iterator[str]:
    # A layer of Gemma's that reads another's cache needs no keys.
    if getattr(layer, "is_kv_shared_layer", False) or getattr(layer, "is_kv_shared", False):
        yield "k_norm"
    # A.X K1 has this one after experts only.
    if hasattr(layer, "post_mlp_layernorm") and getattr(layer, "is_layer_sparse", None) is False:
        yield "post_mlp_layernorm"

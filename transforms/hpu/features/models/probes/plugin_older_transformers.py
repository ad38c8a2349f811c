"""With a transformers that lacks a helper of the plugin's copy, attention still runs."""

import importlib

import torch

from ....verify.probes import NotNeeded


def probe() -> None:
    from transformers.integrations import sdpa_attention as attention
    from vllm_gaudi import patches

    if not hasattr(patches, "_patch_sdpa_attention_forward"):
        raise NotNeeded("the plugin does not replace transformers' attention")
    # As transformers was before 5.14, and before the plugin has loaded.
    vars(importlib.reload(attention)).pop("create_position_bias_mask", None)
    patches._patch_sdpa_attention_forward()
    heads = torch.ones(1, 1, 2, 8, device="hpu")
    try:
        attention.sdpa_attention_forward(torch.nn.Identity(), heads, heads, heads, None)
    except ImportError as error:
        raise AssertionError(str(error)) from error

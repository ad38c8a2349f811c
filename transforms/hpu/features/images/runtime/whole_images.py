"""In some models, such as Gemma's, the tokens of an image all see each other."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from ....runtime.plugin.configs import Config

ARGUMENT = "image_numbers"


def keep_in_one_step(config: Config) -> None:
    """As vLLM does on other devices."""
    if config.model_config and config.model_config.is_mm_prefix_lm:
        config.scheduler_config.disable_chunked_mm_input = True


def prepare(model: torch.nn.Module, window: int | None) -> None:
    # With this flag, vLLM keeps the layers without a window causal.
    only_windows = getattr(model, "mm_prefix_clamp_sliding_window", False)
    model.register_forward_pre_hook(partial(_open_masks, window, only_windows), with_kwargs=True)
    for layer in model.modules():
        if hasattr(layer, "enable_slicing"):  # the slices take the mask for a causal one
            vars(layer)["enable_slicing"] = False


def _open_masks(
    window: int | None, only_windows: bool, _: object, args: object, kwargs: dict[str, Any]
) -> tuple[object, dict[str, Any]]:
    from vllm.forward_context import get_forward_context

    if (numbers := kwargs.pop(ARGUMENT, None)) is not None:
        context, like = get_forward_context(), kwargs["inputs_embeds"]
        old, new = context.attn_metadata, {}
        if window:
            new["window_attn_bias"] = _opened(old.window_attn_bias, numbers, window, like.dtype)
        if not only_windows:
            new["attn_bias"] = _opened(old.attn_bias, numbers, numbers.shape[1], like.dtype)
        context.attn_metadata = old._replace(**new)
    return args, kwargs


def _opened(bias: Tensor | None, numbers: Tensor, window: int, dtype: torch.dtype) -> Tensor:
    """Its last columns are those of the pass. Where it has no others, the plugin may make none."""
    at = torch.arange(numbers.shape[1], dtype=torch.int32, device=numbers.device)
    back = at[:, None] - at
    if bias is None:
        bias = torch.zeros_like(back, dtype=dtype)
        bias = bias.masked_fill((back < 0) | (back >= window), -torch.inf)
    context = bias.shape[-1] - len(at), 0
    asking, asked = numbers[:, None, :, None], pad(numbers, context)[:, None, None, :]
    return torch.where((asking == asked) & (asking > 0) & (pad(back, context) < 0), 0, bias)

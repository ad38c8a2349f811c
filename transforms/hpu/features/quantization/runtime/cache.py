"""A KV cache of FP8, under the names that vLLM's users know."""

import torch

from ....runtime.plugin.configs import Config

INTELS = "fp8_inc"
_WIDE = ("auto", "bfloat16")


def rename(config: Config) -> None:
    cache = config.cache_config
    if cache.cache_dtype in ("fp8", "fp8_e4m3"):
        cache.cache_dtype = INTELS
    if cache.cache_dtype not in (*_WIDE, INTELS):
        raise ValueError(
            f"A KV cache of {cache.cache_dtype} is not supported on Gaudi. Use fp8 or bfloat16."
        )
    if cache.cache_dtype == INTELS:
        for name in ("calculate_kv_scales", "kv_cache_dtype_skip_layers"):
            if getattr(cache, name, None):
                raise ValueError(f"{name} is not supported on Gaudi. Start without it.")


def widened(cache: torch.nn.Module, stored: torch.Tensor) -> torch.Tensor:
    """For a layer that reads what another has stored."""
    wide: torch.Tensor = getattr(cache, "dequant_output", lambda it: it)(stored)
    return wide


def storable(numbers: torch.Tensor, cache: torch.Tensor) -> torch.Tensor:
    """A cache of FP8 scales and narrows what it is given."""
    return numbers.to(torch.bfloat16 if cache.element_size() == 1 else cache.dtype)

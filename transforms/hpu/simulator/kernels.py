"""Habana's fused kernels that a dense text model needs, in plain PyTorch."""

import enum

import torch
from torch import Tensor


class FusedRMSNorm:
    @staticmethod
    def apply(x: Tensor, weight: Tensor, eps: float, /, *tuning: object) -> Tensor:
        wide = x.float()
        return weight * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + eps)).to(x.dtype)


class FusedSDPA:
    @staticmethod
    def apply(
        query: Tensor,
        key: Tensor,
        value: Tensor,
        mask: Tensor | None = None,
        dropout: float = 0.0,
        is_causal: bool = False,
        scale: float | None = None,
        /,
        *tuning: object,  # and valid lengths: under a causal mask, padding on the right is harmless
    ) -> Tensor:
        if any(isinstance(it, Tensor) and it.is_floating_point() for it in tuning):
            raise NotImplementedError(
                "the simulator's fused attention has no sinks: set VLLM_PROMPT_USE_FUSEDSDPA=false"
            )
        if is_causal and mask is not None:
            queries, keys = query.shape[-2], key.shape[-2]
            future = torch.ones(queries, keys, dtype=torch.bool).triu(keys - queries + 1)
            mask, is_causal = mask.masked_fill(future, -torch.inf), False
        return torch.nn.functional.scaled_dot_product_attention(
            query, key, value, mask, dropout, is_causal, scale=scale, enable_gqa=True
        )


class RotaryPosEmbeddingMode(enum.Enum):
    BLOCKWISE = 0
    PAIRWISE = 1


def apply_rotary_pos_emb(
    x: Tensor,
    cos: Tensor,
    sin: Tensor,
    positions: Tensor | None = None,
    offset: int = 0,
    mode: RotaryPosEmbeddingMode = RotaryPosEmbeddingMode.BLOCKWISE,
    /,
) -> Tensor:
    if positions is not None or offset:
        raise NotImplementedError("the simulator's rotary embedding takes no positions or offset")
    if mode is RotaryPosEmbeddingMode.BLOCKWISE:
        first, second = x.chunk(2, -1)
        rotated = torch.cat((-second, first), -1)
    else:
        rotated = torch.stack((-x[..., 1::2], x[..., ::2]), -1).flatten(-2)
    return x * cos + rotated * sin

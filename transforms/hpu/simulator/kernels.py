"""Habana's fused kernels for attention, RMSNorm and rotary embedding, in plain PyTorch."""

import enum

import torch
from torch import Tensor
from torch.nn import functional

from .definitions import Definition, like_first
from .memory import refuse


class FusedRMSNorm:
    @staticmethod
    def apply(
        x: Tensor,
        weight: Tensor,
        eps: float,
        use_stages: bool = True,  # this and the next are for the backward pass
        bwd_mode: int = 0,
        fast_math: bool = False,  # it only rounds otherwise
        /,
    ) -> Tensor:
        normed: Tensor = torch.ops.hpu.rms_norm(x, weight, eps)
        return normed


def _rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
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
        softmax_mode: str = "None",  # it only rounds otherwise
        recompute: bool | None = None,  # it only saves memory
        lengths: Tensor | None = None,
        padding_side: str = "left",
        returns_dropout_mask: bool = False,
        returns_probabilities: bool = False,
        window: tuple[int, int] = (-1, -1),
        sinks: Tensor | None = None,
        /,
    ) -> Tensor:
        queries, keys, (before, after) = query.shape[-2], key.shape[-2], window
        if softmax_mode.lower() not in ("none", "fast", "fp32"):
            raise ValueError(f"Gaudi's fused attention has no softmax_mode {softmax_mode!r}")
        if padding_side.lower() not in ("left", "right"):
            raise ValueError(f"Gaudi's fused attention has no padding on the {padding_side!r}")
        if lengths is not None and not is_causal:
            raise ValueError("Gaudi's fused attention takes valid lengths only if it is causal")
        if returns_dropout_mask or returns_probabilities:
            refuse("fused attention that returns its dropout mask or its probabilities")
        # No source says where these end, so neither passes if that matters.
        if 0 <= before < max(queries, keys) or (0 <= after < keys and not is_causal):
            refuse("fused attention with a window that hides a key")
        if is_causal and queries != keys and (mask is not None or lengths is not None):
            refuse("causal fused attention with a mask or lengths, and more keys than queries")
        pads_left = padding_side.lower() == "left"
        attended: Tensor = torch.ops.hpu.sdpa_fwd(
            query, key, value, mask, dropout, is_causal, scale, lengths, pads_left, sinks
        )
        return attended


def _attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout: float,
    is_causal: bool,
    scale: float | None,
    lengths: Tensor | None,
    pads_left: bool,
    sinks: Tensor | None,
) -> Tensor:
    queries, keys = query.shape[-2], key.shape[-2]
    bias = query.new_zeros(queries, keys)
    if mask is not None:
        bias = bias.where(mask, -torch.inf) if mask.dtype is torch.bool else bias + mask
    if is_causal:
        bias = bias + query.new_full((queries, keys), -torch.inf).triu(1)
    if lengths is not None:
        at, lengths = (
            torch.arange(keys, device=key.device),
            lengths.view(-1, *[1] * key.dim())[:, 0],
        )
        bias = bias.where(at >= keys - lengths if pads_left else at < lengths, -torch.inf)
    if sinks is not None:  # one more key for each head, with that score and no value
        rows = query.shape[:-1]
        bias = torch.cat((bias.expand(*rows, keys), sinks.view(-1, 1, 1).expand(*rows, 1)), -1)
        key, value = (functional.pad(it, (0, 0, 0, 1)) for it in (key, value))
    return functional.scaled_dot_product_attention(
        query, key, value, bias, dropout, scale=scale, enable_gqa=True
    ).contiguous()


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
        refuse("rotary embedding with positions or an offset")
    dtype = torch.float32 if torch.float32 in (cos.dtype, sin.dtype) else x.dtype
    operands = x.to(dtype), sin.to(dtype), cos.to(dtype)
    rotated: Tensor = torch.ops.hpu.rotary_pos_embedding(*operands, mode.value)
    return rotated


def _rotate(x: Tensor, sin: Tensor, cos: Tensor, mode: int) -> Tensor:
    if RotaryPosEmbeddingMode(mode) is RotaryPosEmbeddingMode.BLOCKWISE:
        first, second = x.chunk(2, -1)
        rotated = torch.cat((-second, first), -1)
    else:
        rotated = torch.stack((-x[..., 1::2], x[..., ::2]), -1).flatten(-2)
    return (x * cos + rotated * sin).contiguous()


# Only the functions above call these, so their schemas are not Habana's.
OPERATORS = (
    Definition("rms_norm(Tensor x, Tensor weight, float eps) -> Tensor", _rms_norm),
    Definition(
        "rotary_pos_embedding(Tensor x, Tensor sin, Tensor cos, int mode) -> Tensor",
        _rotate,
        like_first,
    ),
    Definition(
        "sdpa_fwd(Tensor query, Tensor key, Tensor value, Tensor? mask, float dropout, "
        "bool is_causal, float? scale, Tensor? lengths, bool pads_left, Tensor? sinks) -> Tensor",
        _attend,
        lambda query, key, value, *rest: query.new_empty(*query.shape[:-1], value.shape[-1]),
    ),
)

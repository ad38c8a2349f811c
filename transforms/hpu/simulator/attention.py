"""Attention for one request at a time, which keeps its own keys and values."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from vllm.v1.attention.backend import AttentionBackend, AttentionImpl


@dataclass
class History:
    """What a request has computed so far. It serves as vLLM's attention metadata."""

    length: int = 0
    layers: dict[object, tuple[Tensor, Tensor]] = field(default_factory=dict)


class Attention(AttentionImpl):  # type: ignore[misc]
    def __init__(
        self,
        num_heads: int,
        head_size: int,
        scale: float,
        num_kv_heads: int,
        alibi_slopes: object,
        sliding_window: int | None,
        *args: object,
        **kwargs: object,
    ) -> None:
        if alibi_slopes is not None:
            raise ValueError("the simulator's own worker has no ALiBi attention")
        self.scale = scale
        self.window = sliding_window

    def forward(
        self,
        layer: object,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        kv_cache: object,
        history: History,
        output: Tensor,
        **kwargs: object,
    ) -> Tensor:
        if history.length:
            old_key, old_value = history.layers[self]
            key = torch.cat((old_key[: history.length], key))
            value = torch.cat((old_value[: history.length], value))
        history.layers[self] = key, value
        visible = query.new_ones(len(query), len(key), dtype=torch.bool).tril(history.length)
        if self.window:
            visible = visible.triu(history.length - self.window + 1)
        query, key, value = (tensor.transpose(0, 1) for tensor in (query, key, value))
        attended = torch.nn.functional.scaled_dot_product_attention(
            query, key, value, visible, scale=self.scale, enable_gqa=True
        )
        return output.copy_(attended.transpose(0, 1))


class Backend(AttentionBackend):  # type: ignore[misc]
    accept_output_buffer = True

    @staticmethod
    def get_name() -> str:
        return "CUSTOM"

    @staticmethod
    def get_impl_cls() -> type[Attention]:
        return Attention

    @staticmethod
    def get_builder_cls() -> None:
        return None

    @staticmethod
    def get_kv_cache_shape(
        blocks: int, block_size: int, heads: int, head_size: int, *args: Any, **kwargs: Any
    ) -> tuple[int, ...]:
        return 2, blocks, block_size, heads, head_size

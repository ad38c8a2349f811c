"""Calls that Intel's plugin makes on Gaudi, and that torch's own kernels for the CPU refuse."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten


def _from_the_end(operator: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The plugin pads with the index -1."""

    def run(tensor: Tensor, dim: int, index: Tensor, *rest: Any, **options: Any) -> Tensor:
        size = tensor.shape[dim] if tensor.dim() else 1
        return operator(tensor, dim, index.long().add(index < 0, alpha=size), *rest, **options)

    return run


def _index_copy_(tensor: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    if tensor.dtype is source.dtype and tensor.element_size() == 1:  # the CPU has none for FP8
        tensor.view(torch.uint8).index_copy_(dim, index, source.view(torch.uint8))
        return tensor
    return tensor.index_copy_(dim, index, source)


def _embedding(weight: Tensor, ids: Tensor, *rest: Any) -> Tensor:
    return torch.embedding(weight, ids.masked_fill(ids == -1, 0), *rest)


def _one_hot(ids: Tensor, num_classes: int = -1) -> Tensor:
    count = int(ids.max()) + 1 if num_classes == -1 else num_classes
    return (ids.unsqueeze(-1) == torch.arange(count, device=ids.device)).long()


def _matmul(left: Tensor, right: Tensor, *, out: Tensor) -> Tensor:
    """For Qwen2 the plugin has products of bfloat16 written as float32."""
    if (left.dtype, right.dtype, out.dtype) == (torch.bfloat16, torch.bfloat16, torch.float32):
        left, right = left.float(), right.float()
    return torch.matmul(left, right, out=out)


KERNELS: dict[str, Callable[..., Tensor]] = {
    "aten::embedding": _embedding,
    "aten::index_copy": _from_the_end(lambda tensor, *rest: _index_copy_(tensor.clone(), *rest)),
    "aten::index_copy_": _from_the_end(_index_copy_),
    "aten::index_reduce": _from_the_end(torch.index_reduce),
    "aten::index_reduce_": _from_the_end(Tensor.index_reduce_),
    "aten::index_select": _from_the_end(torch.index_select),
    "aten::matmul.out": _matmul,
    "aten::one_hot": _one_hot,
}

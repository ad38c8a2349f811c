"""Sizes from a small set: Gaudi compiles a graph for each new shape."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
import numpy.typing as npt
import torch

Array: TypeAlias = npt.NDArray[Any]
Backend: TypeAlias = str | Callable[..., object] | None  # for torch.compile; with None, run eagerly
Function = TypeVar("Function", bound=Callable[..., Any])
Key = TypeVar("Key")
_MANY_SHAPES = 512


def bucket(size: int, *, smallest: int, factor: int) -> int:
    """Round up to `smallest * factor**n`."""
    while smallest < size:
        smallest *= factor
    return smallest


def upload(array: Array, device: torch.device) -> torch.Tensor:
    return torch.from_numpy(np.ascontiguousarray(array)).to(device, non_blocking=True)


def upload_together(arrays: Mapping[Key, Array], device: torch.device) -> dict[Key, torch.Tensor]:
    """Arrays of one type, in one copy."""
    if len(arrays) < 2:
        return {key: upload(it, device) for key, it in arrays.items()}
    whole = upload(np.concatenate([*arrays.values()], axis=None), device)
    return unpacked(whole, arrays)


def unpacked(whole: torch.Tensor, arrays: Mapping[Key, Array]) -> dict[Key, torch.Tensor]:
    """Views of a tensor in which these arrays lie end to end. Gaudi needs no copy for them."""
    parts = whole.split_with_sizes([it.size for it in arrays.values()])
    return {
        key: part.view(it.shape) if it.ndim > 1 else part
        for (key, it), part in zip(arrays.items(), parts, strict=True)
    }


def padded(values: Array, size: int) -> Array:
    """Filled up with its last entry: a scatter then writes the same value to the same place."""
    result = np.empty((size, *values.shape[1:]), values.dtype)
    result[: len(values)], result[len(values) :] = values, values[-1]
    return result


def zero_padded(values: Array | Sequence[int], size: int, dtype: type = np.int32) -> Array:
    result: Array = np.zeros(size, dtype)
    result[: len(values)] = values
    return result


def subset(rows: Array, num_rows: int) -> Array | None:
    """`rows`, padded to a power of two; None where that is no fewer than all rows."""
    size = bucket(len(rows), smallest=1, factor=2)
    return padded(rows, size) if size < num_rows else None


def row_index(rows: Array, num_rows: int, device: torch.device) -> torch.Tensor | None:
    index = subset(rows, num_rows)
    return None if index is None else upload(index, device)


def guarded(function: Function) -> Function:
    """With Dynamo's guards on, so that a shape which was not warmed up is compiled."""

    def call(*arguments: Any) -> Any:
        with torch.compiler.set_stance("default"):
            return function(*arguments)

    return cast(Function, call)


@cache
def compiled(function: Function, backend: str | Callable[..., object]) -> Function:
    """One graph for each shape."""
    # Dynamo stops compiling a function after 8 shapes, and the row buckets alone are more.
    limits = torch._dynamo.config
    limits.cache_size_limit = max(limits.cache_size_limit, _MANY_SHAPES)
    limits.accumulated_cache_size_limit = max(limits.accumulated_cache_size_limit, _MANY_SHAPES)
    static = guarded(torch.compile(function, backend=backend, dynamic=False))

    def call(logits: torch.Tensor, *arguments: Any) -> Any:
        # The model's graph may have marked the size of its own result as dynamic.
        return static(logits.detach(), *arguments)

    return cast(Function, call)

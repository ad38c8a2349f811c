"""vLLM's staging buffers, with explicit copies: host and Gaudi share no memory."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from ..device import is_hpu
from .shapes import bucket

writes: WeakKeyDictionary[object, int] = WeakKeyDictionary()


def init_copied_buffer(buffer: Any, size: int | Sequence[int], dtype: torch.dtype) -> None:
    """Give a `UvaBuffer` device memory of its own in place of a view of the host's."""
    from vllm.platforms import current_platform

    buffer.cpu = torch.zeros(size, dtype=dtype, device="cpu")
    buffer.np = buffer.cpu.numpy()
    buffer.uva = torch.zeros(size, dtype=dtype, device=current_platform.device_type)


def uploaded(buffer: Any) -> Any:
    """The `UvaBuffer`, with its device side up to date."""
    if is_hpu():
        # All of it, however little was written, so that the copy has one shape.
        buffer.uva.copy_(buffer.cpu)
    return buffer


def apply_write_in_torch(tensor: Any) -> None:
    """Apply and clear the writes of a `StagedWriteTensor` with one scatter."""
    if not tensor._staged_write_indices:
        return
    target = tensor.gpu
    ends = np.array(tensor._staged_write_cu_lens)
    lengths = np.diff(ends, prepend=0)
    firsts = np.array(tensor._staged_write_indices) * target.stride(0) + tensor._staged_write_starts
    places = np.repeat(firsts - (ends - lengths), lengths) + np.arange(ends[-1])
    if len(places):
        # A scatter writes in no set order, so keep only the last write to each place.
        places, from_end = np.unique(places[::-1], return_index=True)
        values = _staged_values(tensor)[::-1][from_end]
        padding = 0, bucket(len(places), smallest=64, factor=4) - len(places)
        index = torch.from_numpy(np.pad(places, padding, mode="edge"))
        source = torch.from_numpy(np.pad(values, padding, mode="edge")).to(target.dtype)
        target.view(-1).scatter_(0, index.to(target.device), source.to(target.device))
    tensor.clear_staged_writes()
    writes[tensor] = writes_applied(tensor) + 1


def writes_applied(tensor: object) -> int:
    """How often a `StagedWriteTensor` has changed on the device."""
    return writes.get(tensor, 0)


def _staged_values(tensor: Any) -> Any:
    # Newer releases keep arrays by reference, in chunks that come before the copied values.
    parts = *getattr(tensor, "_staged_write_chunks", ()), tensor._staged_write_contents
    return np.concatenate([part for part in parts if len(part)])

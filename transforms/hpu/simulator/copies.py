"""Copies between the host and the card. One that does not block ends only when someone waits."""

import os
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import counting, streams

_READS_NO_DATA = {
    *("__get__", "__getitem__", "__len__", "data_ptr", "dim", "element_size", "is_contiguous"),
    *("numel", "numpy", "size", "stride", "untyped_storage", "view", "reshape", "squeeze"),
    *("detach", "flatten", "unsqueeze", "cpu", "to", "copy_"),
}


def upload(source: Tensor, non_blocking: bool) -> None:
    """Gaudi takes a copy of ordinary memory at once, but reads pinned memory when it gets to it."""
    counting.note_copy("upload", not non_blocking, source)
    if non_blocking and hasattr(source.untyped_storage(), "was_pinned"):
        sent = _bytes(source)

        def finish() -> None:
            if not torch.equal(_bytes(source), sent):
                raise streams.MissingWaitError("pinned memory was written during its upload")

        streams.start_copy(finish)


def download(target: Tensor, non_blocking: bool) -> None:
    """The data is in `target`. Unless the host waits for it here, take it away until it does."""
    if not non_blocking or _is_narrower_on_card(target.dtype):
        wait_for(target)
        return
    counting.note_copy("download", False, target)
    memory, own_class = target.detach(), type(target)
    data = memory.clone()
    memory.fill_(_nonsense(target.dtype))
    target.__class__ = _Arriving

    def finish() -> None:
        with torch.inference_mode():
            memory.copy_(data)
        target.__class__ = own_class

    streams.start_copy(finish, memory.untyped_storage())


def wait_for(data: Tensor) -> None:
    """The host needs this before it can go on."""
    counting.note_copy("download", True, data)
    streams.current_stream().synchronize()


class _Arriving(Tensor):
    """The target of a download. Its views and arrays cannot object, so they read nonsense."""

    @classmethod
    def __torch_function__(
        cls, func: Callable[..., Any], types: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func.__name__ not in _READS_NO_DATA:
            raise streams.MissingWaitError(
                f"{func.__name__} uses a download that may not have ended"
            )
        with torch._C.DisableTorchFunctionSubclass():
            return func(*args, **kwargs or {})


def _is_narrower_on_card(dtype: torch.dtype) -> bool:
    """Then the host has to widen it, and waits."""
    has_int64 = os.environ.get("PT_ENABLE_INT64_SUPPORT", "1").lower() not in ("0", "false")
    return dtype is torch.float64 or (dtype is torch.int64 and not has_int64)


def _nonsense(dtype: torch.dtype) -> float:
    if dtype.is_floating_point or dtype.is_complex:
        return torch.nan
    return True if dtype is torch.bool else torch.iinfo(dtype).max


def _bytes(tensor: Tensor) -> Tensor:
    return tensor.new_empty(tensor.numel()).copy_(tensor.flatten()).view(torch.uint8)

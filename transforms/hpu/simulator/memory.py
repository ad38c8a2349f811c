"""The card's memory, which is the host's under another device's name.

torch lets Python add a device, but not an allocator. So each storage on the card borrows the memory
of a host tensor, and keeps that as its attribute `host`.
"""

from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import Tensor, UntypedStorage
from torch._C import DispatchKey, DispatchKeySet, _construct_storage_from_data_pointer

HOST = torch.device("cpu")
# Until the simulator has taken the name "hpu", that means another device.
CARD = torch.device("privateuseone", 0)
HOST_KERNEL = DispatchKeySet(DispatchKey.CPU)
OTHERS = "sparse, quantized or nested tensors"
_SET = torch.ops.aten.set_.source_Storage_storage_offset._handle.redispatch_boxed


def on_host(tensor: Tensor) -> Tensor:
    """A host tensor over the memory of this one, which is on the card."""
    storage = tensor.untyped_storage()
    host: Tensor | None = getattr(storage, "host", None)
    layout = tensor.shape, tensor.stride(), tensor.storage_offset()
    if host is not None and host.dtype is tensor.dtype and not host.is_complex():
        return host.as_strided(*layout)
    memory: Any
    if host is None:  # a slice of another storage, which it keeps alive
        memory = _construct_storage_from_data_pointer(storage.data_ptr(), HOST, storage.nbytes())
    else:
        memory = host.untyped_storage()
    alias = torch.empty(0, dtype=tensor.dtype, device=HOST).set_(memory).as_strided(*layout)
    return _read_as(tensor, alias)


def on_card(host: Tensor, tensor: Tensor | None = None) -> Tensor:
    """A tensor on the card, new or given, over the memory of this one, which is on the host."""
    if host.layout is not torch.strided or host.is_quantized or host.is_nested:
        refuse(OTHERS)
    memory = host.untyped_storage()
    storage: Any = _construct_storage_from_data_pointer(memory.data_ptr(), CARD, memory.nbytes())
    storage.host = host
    if tensor is None:
        tensor = torch._C._acc.create_empty_tensor((0,), host.dtype)
    _SET(HOST_KERNEL, tensor, storage, host.storage_offset(), host.shape, host.stride())
    return _read_as(host, tensor) if host.is_complex() else tensor


def _read_as(model: Tensor, tensor: Tensor) -> Tensor:
    """torch conjugates a tensor by setting a flag."""
    torch._C._set_conj(tensor, model.is_conj())
    torch._C._set_neg(tensor, model.is_neg())
    return tensor


def refuse(what: str) -> NoReturn:
    raise NotImplementedError(f"the Gaudi simulator has no {what} on its hpu device")


def stand_in_for_allocator() -> None:
    """Each of these would ask for the device's allocator, and crash the process."""
    new = UntypedStorage.__new__

    def allocate(cls: type[UntypedStorage], *contents: Any, **options: Any) -> UntypedStorage:
        if torch.device(options.get("device") or HOST).type != "hpu":
            return new(cls, *contents, **options)
        host = torch.empty(0, dtype=torch.uint8, device=HOST).set_(new(cls, *contents))
        return on_card(host).untyped_storage()

    UntypedStorage.__new__ = staticmethod(allocate)  # type: ignore[assignment]
    _replace_on_card("new", lambda storage: allocate(UntypedStorage, device=CARD))
    _replace_on_card("resize_", lambda storage, size: refuse("storage that changes its size"))
    for name in "_share_fd_cpu_", "_share_filename_cpu_":
        _replace_on_card(name, lambda storage: refuse("memory that processes share"))


def _replace_on_card(name: str, replacement: Callable[..., object]) -> None:
    own = getattr(UntypedStorage, name)

    def method(storage: UntypedStorage, *args: object, **kwargs: object) -> object:
        return (replacement if storage.device == CARD else own)(storage, *args, **kwargs)

    setattr(UntypedStorage, name, method)

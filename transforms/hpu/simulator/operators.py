"""Run an operator on the card: the host's kernel, on host tensors over the same memory."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet
from torch._ops import OpOverload

from . import copies, counting, leniency, streams
from .memory import HOST, HOST_KERNEL, on_card, on_host, refuse

Kernel = Callable[..., Any]
# For the id of each tensor that the host's kernel is given: that tensor, and the caller's.
Operands = dict[int, tuple[Tensor, Tensor]]

# What computes an operator, where that is not torch's kernel for the CPU.
ON_HOST: dict[str, Kernel] = {
    **leniency.KERNELS,
    "aten::_efficientzerotensor": torch.zeros,  # torch's own result has no memory
    "aten::set_": Tensor.set_,
}

_COPIES = {"copy_", "_to_copy"}
# Gaudi uploads all but their first operand itself.
_UPLOADING = {"index", "index_put", "index_put_", "_index_put_impl_", "_unsafe_index", "copy"}
# The host gets the result of such an operator, or needs it to know its shape.
_WAITING = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
_ALLOCATIONS = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"}
_COMPOSITES = "CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional"
# They are no views by their schemas, yet touch no data.
_METADATA = {
    *("_unsafe_view", "unsafe_split", "unsafe_split_with_sizes", "lift", "is_same_size"),
    *("_has_same_storage_numel", "is_pinned", "_pin_memory", "dense_dim", "sparse_dim"),
}


def passing_the_fallback() -> set[str]:
    """Those that torch would not send to `run`: it would split them up, or look for HCCL."""
    registered = torch._C._dispatch_get_registrations_for_dispatch_key
    whole = [name for key in _COMPOSITES for name in registered(key)] + [*ON_HOST]
    names = {it for it in whole if it.startswith("aten::") and not _is_metadata(_operator(it))}
    return names | {name for name in registered("CPU") if name.startswith("c10d::")}


def run(operator: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
    return _kernel(operator)(*args, **kwargs)


def run_by_name(name: str, /, *args: Any, **kwargs: Any) -> Any:
    return _kernel(_operator(name))(*args, **kwargs)


@functools.cache
def _operator(name: str) -> OpOverload:
    space, packet, overload, *_ = *name.replace("::", ".").split("."), "default"
    operator: OpOverload = getattr(getattr(getattr(torch.ops, space), packet), overload)
    return operator


def _is_metadata(operator: OpOverload) -> bool:
    is_view = operator.is_view or torch.Tag.inplace_view in operator.tags
    return (is_view and operator._opname != "resize_") or operator._opname in _METADATA


@functools.cache
def _kernel(operator: OpOverload) -> Kernel:
    name = operator._name
    if name in ON_HOST:
        return _OnHost(operator, ON_HOST[name])
    if operator.namespace == "aten" and _is_metadata(operator):
        return functools.partial(operator._handle.redispatch_boxed, HOST_KERNEL)
    if operator.has_kernel_for_dispatch_key(DispatchKey.HPU) and operator.namespace != "aten":
        # As vLLM's own operators are registered. What they call runs on the card in turn.
        return functools.partial(operator.redispatch, DispatchKeySet(DispatchKey.HPU))
    if not torch._C._dispatch_has_computed_kernel_for_dispatch_key(name, "CPU"):
        refuse(f"kernel for {name}")
    return _OnHost(operator, operator._op)


class _OnHost:
    def __init__(self, operator: OpOverload, compute: Kernel) -> None:
        self.name, self.stem, self.compute = operator._name, operator._opname, compute
        self.may_wait = not _WAITING.isdisjoint(operator.tags)
        self.written = [
            (at, argument.name)
            for at, argument in enumerate(operator._schema.arguments)
            if argument.alias_info and argument.alias_info.is_write
        ]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        operands: Operands = {}
        stays_on_host = kwargs.get("device") == HOST
        if kwargs.get("pin_memory") and not stays_on_host:
            refuse("pinned memory")
        host_args = _to_host(args, operands)
        host_kwargs = {key: _to_host(value, operands) for key, value in kwargs.items()}
        written = [
            tensor
            for at, key in self.written
            for tensor in _tensors(host_args[at] if at < len(args) else host_kwargs.get(key))
        ]
        from_host = [given for alias, given in operands.values() if alias is given]
        if from_host and self.stem not in _COPIES:
            self._check_devices(from_host, args, written)
        if streams.pending:
            streams.check_access((it.untyped_storage() for _, it in operands.values()), self.name)

        result = self.compute(*host_args, **host_kwargs)

        for alias in written:
            given = operands[id(alias)][1]
            if alias.shape != given.shape or alias.stride() != given.stride():
                on_card(alias, given)  # it was resized
        if not stays_on_host:
            result = _to_card(result, operands)
        if counting.counts or streams.on_side_stream() or self.stem in _COPIES:
            outputs = [*_tensors(result)] or [operands[id(alias)][1] for alias in written]
            self._note(args, kwargs, [given for _, given in operands.values()], outputs)
        if self.may_wait and self._waits(args, kwargs):
            copies.wait_for(args[0])
        return result

    def _waits(self, args: Any, kwargs: Any) -> bool:
        if self.stem == "index":
            return any(index.dtype is torch.bool for index in _tensors(args[1]))
        return len(args) == 1 if self.stem == "one_hot" else kwargs.get("output_size") is None

    def _check_devices(self, from_host: list[Tensor], args: Any, written: list[Tensor]) -> None:
        """Gaudi takes a host tensor without dimensions for a number."""
        for tensor in from_host:
            if self.stem in _UPLOADING and tensor is not args[0]:
                copies.upload(tensor, non_blocking=False)
            elif (
                tensor.dim()
                or any(tensor is it for it in written)
                or not any(tensor is it for it in args)
            ):
                raise RuntimeError(
                    f"Expected all tensors to be on the HPU device, but the Gaudi simulator found "
                    f"one of shape {list(tensor.shape)} on the host, in {self.name}"
                )

    def _note(self, args: Any, kwargs: Any, inputs: list[Tensor], outputs: list[Tensor]) -> None:
        if streams.on_side_stream():
            streams.note_write(it.untyped_storage() for it in outputs if not it.is_cpu)
        if self.stem in _COPIES and isinstance(source := args[self.stem == "copy_"], Tensor):
            non_blocking = kwargs.get("non_blocking", True in args[2:])
            if source.is_cpu:
                return copies.upload(source, non_blocking)
            if outputs[0].is_cpu:
                return copies.download(outputs[0], non_blocking)
        if self.stem not in _ALLOCATIONS:
            counting.note_operator(self.name, inputs, outputs)
        return None


def _to_host(value: Any, operands: Operands) -> Any:
    if isinstance(value, Tensor):
        alias = value if value.is_cpu else on_host(value)
        operands[id(alias)] = alias, value
        return alias
    if type(value) in (list, tuple):
        return [it if type(it) is int else _to_host(it, operands) for it in value]
    return HOST if type(value) is torch.device and value.type == "hpu" else value


def _to_card(value: Any, operands: Operands) -> Any:
    if isinstance(value, Tensor):
        if operand := operands.get(id(value)):
            return operand[1]
        return value if value.is_meta else on_card(value)
    if isinstance(value, list | tuple):
        return [_to_card(it, operands) for it in value]
    return value


def _tensors(value: object) -> list[Tensor]:
    if isinstance(value, list | tuple):
        return [tensor for it in value for tensor in _tensors(it)]
    return [value] if isinstance(value, Tensor) else []

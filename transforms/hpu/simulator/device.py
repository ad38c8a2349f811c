"""Keep "hpu" tensors on the CPU, and tell the streams what each operation touches."""

import threading
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from . import streams

_TAKES_DEVICE = (torch.device, torch.Tensor.to, torch._C._nn._parse_to)
_TAKES_INDEX = (
    torch.index_select,
    torch.Tensor.index_select,
    torch.Tensor.index_copy_,
    torch.Tensor.index_reduce_,
)
_ADAPTED = frozenset(
    ["embedding", "unflatten", *(func.__name__ for func in (*_TAKES_DEVICE, *_TAKES_INDEX))]
)
_READS_NO_DATA = {
    *("__get__", "__getitem__", "__len__", "data_ptr", "dim", "element_size", "is_contiguous"),
    *("numel", "size", "stride", "untyped_storage", "view"),
}


class HpuOnCpu(TorchFunctionMode):
    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        # The compiler traces this for each operation, so the common way is short.
        if kwargs or getattr(func, "__name__", "") in _ADAPTED:
            func, args, kwargs = _adapted(func, args, dict(kwargs or {}))
        if not torch.compiler.is_compiling() and (streams.pending or streams.on_side_stream()):
            return _call_in_order(func, args, kwargs or {})
        return func(*args, **kwargs) if kwargs else func(*args)


class _GeneratorClass(type):
    def __call__(cls, device: Any = "cpu") -> torch.Generator:
        return torch._C.Generator(_on_cpu(device))  # type: ignore[arg-type]

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, torch._C.Generator)


class Generator(metaclass=_GeneratorClass):
    """For `torch.Generator`, which no mode sees. It gives torch's own, which the compiler knows."""


def enter_in_every_thread() -> None:
    """A torch function mode belongs to one thread, and vLLM starts many."""
    start = threading.Thread.start

    def start_in_mode(self: threading.Thread) -> None:
        run = self.run

        def run_in_mode() -> None:
            del self.run  # or the thread would refer to itself
            with HpuOnCpu():
                run()

        self.run = run_in_mode  # type: ignore[method-assign]
        start(self)

    threading.Thread.start = start_in_mode  # type: ignore[method-assign]
    HpuOnCpu().__enter__()  # type: ignore[no-untyped-call]


def _adapted(
    func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]:
    """The call that does on the CPU what this one does on Gaudi."""
    if "device" in kwargs:
        kwargs["device"] = _on_cpu(kwargs["device"])
    if kwargs.get("pin_memory"):
        kwargs["pin_memory"] = False
    if func in _TAKES_DEVICE:
        args = tuple(_on_cpu(argument) for argument in args)
    # Intel's plugin pads with the index -1, which Gaudi's operators take and the CPU's refuse.
    elif func in _TAKES_INDEX and len(args) > 2:
        tensor, dim, index, *rest = args
        index = torch.where(index < 0, index + tensor.shape[dim], index)
        args = (tensor, dim, index.long(), *rest)
    elif func is torch.nn.functional.embedding:
        args = (args[0].clamp(min=0), *args[1:])
    elif func is torch.nn.functional.one_hot and "num_classes" in kwargs:
        func = _one_hot
    elif func is torch.matmul and kwargs.get("out") is not None:
        # For Qwen2 the plugin has products of bfloat16 written as float32, which the CPU refuses.
        args = tuple(factor.to(kwargs["out"].dtype) for factor in args)
    elif func is torch.Tensor.unflatten:  # under a mode, and only there, it would break the graph
        func = torch.unflatten
    return func, args, kwargs


def _one_hot(indices: torch.Tensor, num_classes: int) -> torch.Tensor:
    return (indices.unsqueeze(-1) == torch.arange(num_classes)).long()


def _on_cpu(value: object) -> object:
    if isinstance(value, str) and value.partition(":")[0] == "hpu":
        return "cpu"
    if isinstance(value, torch.device) and value.type == "hpu":
        return "cpu"
    return value


def _call_in_order(func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    name = getattr(func, "__name__", "an operation")
    if name in _READS_NO_DATA:
        return func(*args, **kwargs)
    inputs = _storages([*args, *kwargs.values()])
    streams.check_access(inputs, name)
    result = func(*args, **kwargs)
    if streams.on_side_stream():
        in_place = name == "__setitem__" or (name.endswith("_") and not name.endswith("__"))
        changed = _storages([args[0] if in_place else kwargs.get("out")])
        streams.note_write(changed | (_storages([result]) - inputs))
    return result


def _storages(values: Iterable[object]) -> set[torch.UntypedStorage]:
    found = set()
    for value in values:
        if isinstance(value, torch.Tensor):
            found.add(value.untyped_storage())
        elif isinstance(value, list | tuple):
            found |= _storages(value)
    return found

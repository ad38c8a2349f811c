"""Give torch a device named "hpu": its spare type of device, served from Python."""

import functools
import warnings
from typing import Any

import torch
from torch import Tensor
from torch._C._dynamo.eval_frame import _FrameAction, _FrameExecStrategy, set_code_exec_strategy
from torch.library import Library
from torch.utils.backend_registration import rename_privateuse1_backend

from . import backend, memory, operators

KEY = "PrivateUse1"
_REFUSED = dict.fromkeys(("Sparse", "SparseCsr", "Quantized", "NestedTensor"), memory.OTHERS)
_REFUSED["Autocast"] = "autocast"
_libraries: list[Library] = []  # their kernels last as long as they do


class _GeneratorClass(type):
    def __call__(cls, device: Any = "cpu") -> torch.Generator:
        return torch._C.Generator("cpu" if torch.device(device).type == "hpu" else device)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, torch._C.Generator)


class Generator(metaclass=_GeneratorClass):
    """For `torch.Generator`. Habana's is a generator of the CPU too."""


def install(module: Any) -> None:
    """`module` becomes `torch.hpu`."""
    rename_privateuse1_backend("hpu")
    torch._register_device_module("hpu", module)  # type: ignore[no-untyped-call]
    backend.register()
    Tensor.is_hpu = property(lambda tensor: tensor.device.type == "hpu")  # type: ignore[attr-defined]
    torch.Generator = Generator  # type: ignore[misc, assignment]
    memory.stand_in_for_allocator()
    _refuse_inductor()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a kernel is replaced
        _take_operators()
        _let_memory_be_pinned()


def _library(namespace: str) -> Any:
    _libraries.append(Library(namespace, "IMPL"))  # type: ignore[no-untyped-call]
    return _libraries[-1]


def _take_operators() -> None:
    run, run_by_name = _uncompiled(operators.run), _uncompiled(operators.run_by_name)
    everything = _library("_")
    everything.fallback(run, KEY)
    for kind, what in _REFUSED.items():
        everything.fallback(lambda *args, _what=what, **kwargs: memory.refuse(_what), kind + KEY)
    libraries = {"aten": _library("aten"), "c10d": _library("c10d")}
    for name in operators.passing_the_fallback():
        kernel = functools.partial(run_by_name, name)
        libraries[name.partition("::")[0]].impl(name, kernel, KEY, allow_override=True)
    # As on a card, `parameter.data = ...` may move a parameter to it or from it.
    libraries["aten"].impl("_has_compatible_shallow_copy_type", _uncompiled(_are_dense), KEY)


def _are_dense(*tensors: Tensor) -> bool:
    return all(it.layout is torch.strided and not it.is_meta for it in tensors)


def _let_memory_be_pinned() -> None:
    """torch would ask the device for pinned memory. Ordinary memory serves, with a mark."""

    def pinning(own: Any) -> operators.Kernel:
        def allocate(keys: object, *args: object, pin_memory: bool = False, **options: Any) -> Any:
            tensor = own.call_boxed(keys, *args, **options)
            if pin_memory:
                tensor.untyped_storage().was_pinned = True
            return tensor

        return _uncompiled(allocate)

    def pin(tensor: Tensor, device: object = None) -> Tensor:
        return torch.empty_like(tensor, pin_memory=True).copy_(tensor)

    aten = _library("aten")
    for name in "aten::empty.memory_format", "aten::empty_strided":
        aten.impl(name, pinning(torch.library.get_kernel(name, "CPU")), "CPU", with_keyset=True)
    aten.impl("_pin_memory", _uncompiled(pin), "CPU")


def _refuse_inductor() -> None:
    lower = torch._TorchCompileInductorWrapper.__call__

    def lower_for_host(self: Any, graph: object, inputs: list[object], **options: object) -> Any:
        if any(getattr(it, "is_hpu", False) for it in inputs):
            memory.refuse('Inductor, but only the backend "hpu_backend",')
        return lower(self, graph, inputs, **options)  # type: ignore[no-untyped-call]

    torch._TorchCompileInductorWrapper.__call__ = lower_for_host  # type: ignore[assignment, method-assign]


def _uncompiled(kernel: operators.Kernel) -> operators.Kernel:
    """Between two graphs, the compiler would take a kernel for a function of the model's."""
    skip = _FrameAction.SKIP
    set_code_exec_strategy(kernel.__code__, _FrameExecStrategy(skip, skip))
    return kernel

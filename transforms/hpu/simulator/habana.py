"""Stand in for `habana_frameworks` and `torch.hpu`. torch calls `install` as it is imported."""

import contextlib
import enum
import functools
import sys
from collections.abc import Iterator
from importlib import metadata
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import NoReturn

import torch
from torch._compile import _disable_dynamo

from . import device, experts, four_bits, fp8, kernels, streams
from .memory import refuse

MEMORY_BYTES = 1 << 30


class DeviceType(enum.IntEnum):
    synDeviceGaudi = 2
    synDeviceGaudi2 = 4
    synDeviceGaudi3 = 5


@functools.cache
def install() -> None:
    _add_modules()
    device.install(sys.modules["habana_frameworks.torch.hpu"])
    for family in kernels, experts, fp8, four_bits:
        for operator in family.OPERATORS:
            operator.register()
    _take_streams()
    _remove_allocator()
    # There is no profiler for the card, and torch 2.11 would ask for one.
    torch.profiler.profiler.supported_activities = lambda: {torch.profiler.ProfilerActivity.CPU}
    sys.modules["triton"] = None  # type: ignore[assignment]  # now it cannot be found or imported
    _let_torchvision_import()


_settings = {"PT_COMPILE_ONLY_MODE": False}


@contextlib.contextmanager
def _env_setting(var: str, val: bool) -> Iterator[None]:
    if var not in _settings:
        refuse(f"setting {var}")
    previous, _settings[var] = _settings[var], val
    try:
        yield
    finally:
        _settings[var] = previous


def _seed(seed: int) -> None:
    torch.default_generator.manual_seed(seed)


_RANDOM: dict[str, object] = {  # the card shares the host's generator
    "manual_seed": _seed,
    "manual_seed_all": _seed,
    "get_rng_state": lambda device="hpu": torch.get_rng_state(),
    "set_rng_state": lambda new_state, device="hpu": torch.set_rng_state(new_state),
}


def _nothing(*args: object, **kwargs: object) -> None:
    pass


_MODULES: dict[str, dict[str, object]] = {
    # What the real library's entry point names, if it is installed, by either spelling.
    "": {"__autoload": _nothing},
    ".autoload": {"__autoload": _nothing},
    ".torch": {"torch": torch},
    ".torch.core": {
        "mark_step": lambda device_str="", sync=False: None,  # as in eager mode
        "hpu_initialize": _nothing,
        "hpu_inference_set_env": _nothing,
    },
    ".torch.hpex": {},
    ".torch.hpex.kernels": {
        "FusedSDPA": kernels.FusedSDPA,
        "RotaryPosEmbeddingMode": kernels.RotaryPosEmbeddingMode,
        "apply_rotary_pos_emb": kernels.apply_rotary_pos_emb,
    },
    ".torch.hpex.normalization": {"FusedRMSNorm": kernels.FusedRMSNorm},
    ".torch.hpu": {
        "Event": streams.Event,
        "Stream": streams.Stream,
        "current_stream": streams.current_stream,
        "default_stream": streams.default_stream,
        "stream": streams.stream,
        "synchronize": streams.synchronize,
        "mem_get_info": lambda device=None: (MEMORY_BYTES, MEMORY_BYTES),
        "is_available": lambda: True,
        "is_initialized": lambda: True,
        "init": _nothing,
        # Each process has a card of its own.
        "current_device": lambda: 0,
        "device_count": lambda: 1,
        "set_device": _nothing,
        "device": lambda device: contextlib.nullcontext(),
        "get_amp_supported_dtype": lambda: [torch.bfloat16, torch.float16],
        "_is_in_bad_fork": lambda: False,
        **_RANDOM,
    },
    ".torch.hpu.random": _RANDOM,
    ".torch.internal": {},
    ".torch.internal.bridge_config": {
        "env_setting": _env_setting,
        "get_pt_compile_only_mode": lambda: _settings["PT_COMPILE_ONLY_MODE"],
    },
    ".torch.utils": {},
    ".torch.utils.experimental": {
        "synDeviceType": DeviceType,
        "_data_ptr": torch._C.TensorBase.data_ptr,  # the plugin puts this in the place of torch's
        "_get_device_type": lambda: DeviceType.synDeviceGaudi2,
    },
    ".torch.utils.internal": {"is_lazy": lambda: False},
}


def _add_modules() -> None:
    for suffix, contents in _MODULES.items():
        name = f"habana_frameworks{suffix}"
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(contents, __path__=[], __spec__=ModuleSpec(name, None, is_package=True))
        vars(module)["__getattr__"] = functools.partial(_lacking, name)
        if suffix:
            parent, _, leaf = name.rpartition(".")
            setattr(sys.modules[parent], leaf, module)


def _lacking(module: str, name: str) -> NoReturn:
    raise AttributeError(f"the Gaudi simulator's {module} has no {name!r}")


# torch's is native code. Compiled code asks for it, and Dynamo would compile this one too.
@_disable_dynamo
def _current_generic_stream(device: object = None, /) -> streams.GenericStream:
    return streams.GenericStream(named=streams.current_stream())


def _take_streams() -> None:
    """torch's own would know nothing of the order that ours keep."""
    vars(torch).update(Event=streams.GenericEvent, Stream=streams.GenericStream)
    vars(torch.accelerator).update(
        current_stream=_current_generic_stream,
        set_stream=lambda stream: streams.set_stream(stream.named),
        synchronize=lambda device=None, /: streams.synchronize(),
    )
    torch.Tensor.record_stream = _nothing  # type: ignore[method-assign]


def _remove_allocator() -> None:
    def fail() -> NoReturn:
        raise RuntimeError("Allocator for hpu is not a DeviceAllocator")

    for name in ("empty_cache", "empty_host_cache"):
        setattr(torch.accelerator, name, fail)
    vars(torch._C).pop("_host_emptyCache", None)


def _let_torchvision_import() -> None:
    """Intel's plugin imports torchvision, whose CUDA build cannot load beside a CPU torch."""
    try:
        files = metadata.files("torchvision") or []
    except metadata.PackageNotFoundError:
        return
    if torch.version.cuda is None and any(file.name.startswith("libcudart") for file in files):
        for name in ("nms", "qnms"):
            torch.library.define(
                f"torchvision::{name}",
                "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
            )

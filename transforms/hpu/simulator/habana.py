"""Stand in for `habana_frameworks` and `torch.hpu`. torch calls `install` as it is imported."""

import contextlib
import enum
import functools
import sys
from importlib import metadata
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import NoReturn

import torch

from . import device, experts, fp8, kernels, streams

MEMORY_BYTES = 1 << 30


class DeviceType(enum.IntEnum):
    synDeviceGaudi = 2
    synDeviceGaudi2 = 4
    synDeviceGaudi3 = 5


@functools.cache
def install() -> None:
    _add_modules()
    hpu = sys.modules["torch.hpu"] = sys.modules["habana_frameworks.torch.hpu"]
    torch.hpu = hpu  # type: ignore[attr-defined]
    torch.accelerator.set_device_index = _nothing  # there is only one
    torch.Generator = device.Generator  # type: ignore[misc, assignment]
    torch.Event = streams.GenericEvent  # type: ignore[misc, assignment]
    experts.register()
    fp8.register()
    _remove_allocator()
    sys.modules["triton"] = None  # type: ignore[assignment]  # now it cannot be found or imported
    _let_torchvision_import()
    device.enter_in_every_thread()


def _nothing(*args: object, **kwargs: object) -> None:
    pass


_MODULES: dict[str, dict[str, object]] = {
    # What the real library's entry point names, if it is installed, by either spelling.
    "": {"__autoload": _nothing},
    ".autoload": {"__autoload": _nothing},
    ".torch": {"torch": torch},
    ".torch.core": {
        "mark_step": lambda device_str="", sync=False: None,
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
        # Otherwise torch and transformers would ask for a device that its C++ side lacks.
        "is_available": lambda: False,
    },
    ".torch.hpu.random": {"manual_seed_all": lambda seed: None},
    ".torch.internal": {},
    ".torch.internal.bridge_config": {"env_setting": lambda var, val: contextlib.nullcontext()},
    ".torch.utils": {},
    ".torch.utils.experimental": {
        "synDeviceType": DeviceType,
        "_get_device_type": lambda: DeviceType.synDeviceGaudi2,
    },
    ".torch.utils.internal": {"is_lazy": lambda: False},
}


def _add_modules() -> None:
    for suffix, contents in _MODULES.items():
        name = f"habana_frameworks{suffix}"
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(contents, __path__=[], __spec__=ModuleSpec(name, None, is_package=True))
        if suffix:
            parent, _, leaf = name.rpartition(".")
            setattr(sys.modules[parent], leaf, module)


def _remove_allocator() -> None:
    def refuse() -> NoReturn:
        raise RuntimeError("Allocator for hpu is not a DeviceAllocator")

    for name in ("empty_cache", "empty_host_cache"):
        setattr(torch.accelerator, name, refuse)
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

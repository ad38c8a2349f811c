"""Work that is still under way on a stream, for a connector to wait for."""

import contextlib
import importlib
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from . import NotNeeded, expect
from ._support import has_module, hpu

CONNECTORS = "vllm.distributed.kv_transfer.kv_connector.v1"
VALUE = 7


def connector_module(*names: str) -> Any:
    """The first of these modules that this release has."""
    for name in names:
        if has_module(f"{CONNECTORS}.{name}"):
            return importlib.import_module(f"{CONNECTORS}.{name}")
    raise NotNeeded(f"this release has no connector {names[0]}")


def zeros(*shape: int) -> torch.Tensor:
    tensor = torch.zeros(shape, dtype=torch.uint8, device="hpu")
    hpu.synchronize()
    return tensor


@contextlib.contextmanager
def filling(tensor: torch.Tensor) -> Iterator[None]:
    """Inside, the current stream is one of its own, and has been told to fill the tensor."""
    with hpu.stream(hpu.Stream()):
        tensor.fill_(VALUE)
        yield


def recorded() -> Any:
    event = hpu.Event()
    event.record()
    return event


def expect_filled(tensor: torch.Tensor, otherwise: str) -> None:
    expect(set(tensor.flatten().tolist()) == {VALUE}, otherwise)


def expect_side_stream(otherwise: str) -> None:
    """Without CUDA, entering a stream through `torch.cuda` does nothing, and says nothing."""
    expect(hpu.current_stream() != hpu.default_stream(), otherwise)


def expect_own_streams(held: Mapping[str, object], who: str) -> None:
    """torch's generic stream would crash the process when it is given an event of Gaudi's."""
    for name, value in held.items():
        if isinstance(value, torch.Stream | torch.Event):
            expect(isinstance(value, hpu.Stream | hpu.Event), f"{who}'s {name} is not Gaudi's")

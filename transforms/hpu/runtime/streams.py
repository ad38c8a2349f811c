"""Streams and events from Gaudi's own module. Elsewhere each spelling keeps its meaning."""

from typing import Any

import torch

from .device import is_hpu


class _Routed:
    """Stands in for a torch module's `Stream`, `Event`, `stream` and `current_stream`."""

    def __init__(self, original: object) -> None:
        self._original = original

    def __getattr__(self, name: str) -> Any:
        if not is_hpu():
            return getattr(self._original, name)
        return _hpu_event if name == "Event" else getattr(_hpu(), name)

    def wait_for(self, event: object) -> None:
        """Make the current stream wait, unless there is no event or no asynchronous device."""
        from vllm.platforms import current_platform

        if event is not None and current_platform.device_type not in ("cpu", ""):
            self.current_stream().wait_event(event)


cuda = _Routed(torch.cuda)
accelerator = _Routed(torch.accelerator)
generic = _Routed(torch)


def entered(stream: Any) -> Any:
    """For `with stream:`, which only torch's own streams are known to support."""
    return _hpu().stream(stream) if is_hpu() else stream


def _hpu() -> Any:
    return torch.hpu  # type: ignore[attr-defined]


def _hpu_event(
    *, enable_timing: bool = False, device: object = None, blocking: bool = False
) -> Any:
    # Habana's Event takes nothing else: it binds to a device when it is recorded.
    return _hpu().Event(enable_timing=enable_timing)

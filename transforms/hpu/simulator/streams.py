"""Streams and events that record their order, so that a dropped wait is an error.

Work runs at once, but what a side stream writes stays pending. Another stream may touch it only
after waiting for an event recorded later than the write, or after the host has synchronised. A copy
that does not block is in flight until the host has synchronised with its stream.
"""

import contextlib
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import torch

# For each stream, how many of its writes have happened before some point.
Clock = dict["Stream", int]

pending: "weakref.WeakKeyDictionary[torch.UntypedStorage, tuple[Stream, int]]"
pending = weakref.WeakKeyDictionary()


@dataclass(eq=False)
class _Copy:
    stream: "Stream"
    count: int
    finish: Callable[[], None]
    target: torch.UntypedStorage | None


_in_flight: list[_Copy] = []
_finishing = threading.RLock()


class MissingWaitError(RuntimeError):
    """On a card, this would be a data race."""

    def __init__(self, what: str) -> None:
        super().__init__(f"the Gaudi simulator found a race: {what}")


class Stream:
    def __init__(self, device: object = None, priority: int = 0) -> None:
        self.clock: Clock = {}

    def record_event(self, event: "Event | None" = None) -> "Event":
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: "_Marker") -> None:
        if not isinstance(event, _Marker):
            raise TypeError(f"an HPU stream cannot wait for a {type(event).__name__}")
        event.wait(self)

    def wait_stream(self, stream: "Stream") -> None:
        self.wait_event(stream.record_event())

    def synchronize(self) -> None:
        self.record_event().synchronize()

    def query(self) -> bool:
        return self.record_event().query()


class _Marker:
    """A point in a stream."""

    def __init__(self, enable_timing: bool = False) -> None:
        self.clock: Clock = {}
        self._is_timed = enable_timing
        self._seconds: float | None = None

    def record(self, stream: Stream | None = None) -> None:
        self.clock = dict((stream or current_stream()).clock)
        self._seconds = time.perf_counter()

    def elapsed_time(self, end_event: "_Marker") -> float:
        """In milliseconds, by the host's clock."""
        if not (self._is_timed and end_event._is_timed):
            raise RuntimeError("both events must be made with enable_timing=True")
        if self._seconds is None or end_event._seconds is None:
            raise RuntimeError("both events must be recorded first")
        return (end_event._seconds - self._seconds) * 1000

    def wait(self, stream: Stream | None = None) -> None:
        clock = (stream or current_stream()).clock
        for writer, count in self.clock.items():
            clock[writer] = max(count, clock.get(writer, 0))

    def synchronize(self) -> None:
        for storage, (writer, count) in list(pending.items()):
            if count <= self.clock.get(writer, 0):
                pending.pop(storage, None)
        _finish(lambda copy: copy.count <= self.clock.get(copy.stream, 0))

    def query(self) -> bool:
        self.synchronize()
        return True


class Event(_Marker):
    """Habana's own."""

    def record(self, stream: Stream | None = None) -> None:
        super().record(_habanas(stream))

    def wait(self, stream: Stream | None = None) -> None:
        super().wait(_habanas(stream))


def _habanas(stream: Stream | None) -> Stream | None:
    if isinstance(stream, GenericStream):
        raise TypeError("as on a card, the Gaudi simulator's Event takes no torch.Stream")
    return stream


class GenericEvent(_Marker, torch.Event):  # type: ignore[misc]
    """For `torch.Event`, which on a card belongs to the card. It is not one of Habana's."""

    def __new__(cls, *args: object, **kwargs: object) -> "GenericEvent":
        return super().__new__(cls, "cpu")

    def __init__(
        self, device: object = None, *, enable_timing: bool = False, blocking: bool = False
    ) -> None:
        super().__init__(enable_timing)


class GenericStream(torch.Stream):
    """For `torch.Stream`. It names one of the card's streams, and is not Habana's class."""

    def __new__(cls, *args: object, **kwargs: object) -> "GenericStream":
        card = int(torch._C._autograd.DeviceType.PrivateUse1.value)
        return super().__new__(cls, stream_id=0, device_index=0, device_type=card)

    def __init__(self, *args: object, named: Stream | None = None, **kwargs: object) -> None:
        self.named = named or Stream()
        self.clock = self.named.clock

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GenericStream) and other.named is self.named

    def __hash__(self) -> int:
        return hash(self.named)

    def record_event(self, event: Any = None) -> Any:
        event = event or GenericEvent()
        event.record(self)
        return event

    def wait_event(self, event: Any) -> None:
        event.wait(self)

    def wait_stream(self, stream: Any) -> None:
        self.wait_event(stream.record_event())

    def synchronize(self) -> None:
        self.named.synchronize()

    def query(self) -> bool:
        return self.named.query()

    def __enter__(self) -> "GenericStream":
        self._previous = current_stream()
        set_stream(self.named)
        return self

    def __exit__(self, *error: object) -> None:
        set_stream(self._previous)


_DEFAULT = Stream()


class _Selected(threading.local):
    stream = _DEFAULT


_selected = _Selected()


def default_stream(device: object = None) -> Stream:
    return _DEFAULT


def current_stream(device: object = None) -> Stream:
    return _selected.stream


def set_stream(stream: Stream) -> None:
    _selected.stream = stream


@contextlib.contextmanager
def stream(stream: Stream | None) -> Iterator[None]:
    previous = _selected.stream
    _selected.stream = stream or previous
    try:
        yield
    finally:
        _selected.stream = previous


def synchronize() -> None:
    pending.clear()
    _finish(lambda copy: True)


def on_side_stream() -> bool:
    return _selected.stream is not _DEFAULT


def note_write(storages: Iterable[torch.UntypedStorage]) -> None:
    write = _tick()
    for storage in storages:
        pending[storage] = write


def start_copy(finish: Callable[[], None], target: torch.UntypedStorage | None = None) -> None:
    """`target` is the host's memory that it writes, if any."""
    write = _tick()
    with _finishing:
        _in_flight.append(_Copy(*write, finish, target))
    if target is not None:
        pending[target] = write


def check_access(storages: Iterable[torch.UntypedStorage], operation: str) -> None:
    for storage in filter(pending.__contains__, storages):
        writer, count = pending.get(storage, (_DEFAULT, 0))
        if count > current_stream().clock.get(writer, 0):
            raise MissingWaitError(
                f"{operation} uses a tensor that another stream wrote, and nothing waited for it"
            )
        # The card keeps its own order: it uploads what it has downloaded.
        _finish(lambda copy: copy.target is storage)  # noqa: B023


def _tick() -> tuple[Stream, int]:
    writer = current_stream()
    writer.clock[writer] = writer.clock.get(writer, 0) + 1
    return writer, writer.clock[writer]


def _finish(has_ended: Callable[[_Copy], bool]) -> None:
    """All of them, in their order, also if one raises."""
    with _finishing, contextlib.ExitStack() as ending:
        for copy in reversed([*filter(has_ended, _in_flight)]):
            _in_flight.remove(copy)
            ending.callback(copy.finish)

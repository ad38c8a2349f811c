"""Streams, events and copies keep the order that a card keeps, and no more."""

from types import SimpleNamespace

import pytest
import torch
from forge_hpu.simulator import streams
from forge_hpu.simulator.streams import Event, GenericEvent, MissingWaitError, Stream

HOST_WAITS = [
    torch.hpu.synchronize,
    torch.accelerator.synchronize,
    lambda: torch.hpu.current_stream().synchronize(),
    lambda: torch.accelerator.current_stream().record_event(torch.Event()).synchronize(),
    lambda: torch.ones(1, device="hpu").item(),
]


@pytest.fixture
def written():
    """A tensor that a side stream has filled, with events from before and after."""
    work = SimpleNamespace(tensor=torch.zeros(4, device="hpu"), stream=Stream())
    work.before = work.stream.record_event()
    with streams.stream(work.stream):
        work.tensor.fill_(7)
    work.after = work.stream.record_event()
    return work


@pytest.mark.parametrize(
    "wait",
    [
        lambda work: streams.current_stream().wait_event(work.after),
        lambda work: streams.current_stream().wait_stream(work.stream),
        lambda work: work.after.wait(),
        lambda work: work.after.synchronize(),
        lambda work: work.stream.synchronize(),
        lambda work: streams.synchronize(),
    ],
)
def test_a_wait_makes_a_write_visible(written, wait):
    wait(written)
    assert written.tensor.tolist() == [7] * 4


@pytest.mark.parametrize(
    "wrong_wait",
    [
        lambda work: None,
        lambda work: work.before.wait(),
        lambda work: work.before.synchronize(),
        lambda work: Event().wait(),
        lambda work: Stream().wait_event(work.after),
    ],
)
@pytest.mark.parametrize(
    "read", [torch.Tensor.cpu, lambda t: t[1:].sum(), lambda t: torch.cat([t])]
)
def test_a_dropped_wait_is_caught(written, wrong_wait, read):
    wrong_wait(written)
    with pytest.raises(MissingWaitError):
        read(written.tensor)


def test_order_carries_through_a_third_stream(written):
    middle = Stream()
    with streams.stream(middle):
        written.after.wait()
        doubled = written.tensor * 2
    with pytest.raises(MissingWaitError):
        doubled.sum()
    streams.current_stream().wait_stream(middle)
    assert (doubled - written.tensor).tolist() == [7] * 4


def test_torchs_own_event_orders_habanas_streams(written):
    event = GenericEvent("hpu")
    streams.current_stream().wait_event(event)
    with pytest.raises(MissingWaitError):
        written.tensor.sum()
    event.record(written.stream)
    streams.current_stream().wait_event(event)
    assert written.tensor.tolist() == [7] * 4
    assert isinstance(event, torch.Event)
    assert not isinstance(event, Event)


@pytest.mark.parametrize("kind", [Event, GenericEvent])
def test_timed_events_give_milliseconds_once_both_are_recorded(kind, monkeypatch):
    monkeypatch.setattr(streams, "time", SimpleNamespace(perf_counter=iter([1, 3, 4]).__next__))
    start, end, untimed = kind(enable_timing=True), kind(enable_timing=True), kind()
    start.record()
    with pytest.raises(RuntimeError, match="recorded"):
        start.elapsed_time(end)
    end.record(Stream())
    assert start.elapsed_time(end) == 2000
    untimed.record()
    with pytest.raises(RuntimeError, match="enable_timing"):
        start.elapsed_time(untimed)


def test_streams_and_events_are_as_narrow_as_habanas():
    with pytest.raises(TypeError):
        Event(interprocess=True)
    assert not hasattr(Stream(), "cuda_stream")
    assert not hasattr(Stream, "priority_range")
    with streams.stream(stream=None), pytest.raises(TypeError):
        streams.synchronize("hpu")


@pytest.mark.parametrize("generic", [torch.accelerator.current_stream, torch.Stream])
def test_habanas_event_takes_none_of_torchs_own_streams(generic):
    assert not isinstance(generic(), Stream)
    with pytest.raises(TypeError, match="simulator"):
        Event().record(generic())
    with pytest.raises(TypeError, match="simulator"):
        generic().wait_event(Event())


def test_torchs_own_stream_is_a_side_stream():
    with torch.Stream("hpu") as side:
        ones = torch.ones(1, device="hpu")
    with pytest.raises(MissingWaitError, match="simulator"):
        ones.tolist()
    side.synchronize()
    assert ones.tolist() == [1]


@pytest.mark.parametrize("non_blocking", [False, True])
def test_an_upload_and_a_download_are_copies(non_blocking):
    host = torch.zeros(2)
    card = host.to("hpu", non_blocking=non_blocking)
    host.numpy()[0] = 1
    back = card.to("cpu", non_blocking=non_blocking)
    card += 2
    torch.hpu.synchronize()
    assert (host.tolist(), card.tolist(), back.tolist()) == ([1, 0], [2, 2], [0, 0])


@pytest.mark.parametrize("wait", HOST_WAITS)
@pytest.mark.parametrize(
    "download",
    [
        lambda card: card.to("cpu", non_blocking=True),
        lambda card: torch.zeros(2, dtype=card.dtype).copy_(card, non_blocking=True),
    ],
)
def test_a_download_arrives_when_the_host_has_waited(download, wait):
    before = torch.hpu.current_stream().record_event()
    host = download(torch.tensor([1, 2], device="hpu"))
    array = host.numpy()
    before.synchronize()
    with pytest.raises(MissingWaitError, match="download"):
        host.tolist()
    assert not {1, 2} & {*array}
    wait()
    assert (type(host), host.tolist(), array.tolist()) == (torch.Tensor, [1, 2], [1, 2])


def test_the_card_can_upload_what_it_is_downloading():
    host = torch.ones(2, device="hpu").to("cpu", non_blocking=True)
    assert host.to("hpu", non_blocking=True).tolist() == [1, 1]


def test_a_buffer_can_get_a_second_download_before_the_first_has_arrived():
    host = torch.zeros(1)
    for value in 1.0, 2.0:
        host.copy_(torch.tensor([value], device="hpu"), non_blocking=True)
    torch.hpu.synchronize()
    assert host.tolist() == [2]


@pytest.mark.parametrize("wait", HOST_WAITS)
@pytest.mark.parametrize(
    "pinned", [lambda: torch.zeros(2, pin_memory=True), lambda: torch.zeros(2).pin_memory()]
)
def test_pinned_memory_must_stay_as_it_is_until_its_upload_has_ended(pinned, wait):
    host = pinned()
    host.to("hpu", non_blocking=True)
    wait()
    host += 1
    host[:1].to("hpu", non_blocking=True)
    host.numpy()[0] = 2
    with pytest.raises(MissingWaitError, match="pinned"):
        wait()

"""The parts of the simulator that need no vLLM, and that leave this process's torch as it is."""

from types import SimpleNamespace

import pytest
import torch

from forge_transforms.hpu import simulator
from forge_transforms.hpu.simulator import experts, kernels, streams
from forge_transforms.hpu.simulator.__main__ import main
from forge_transforms.hpu.simulator.device import Generator, HpuOnCpu
from forge_transforms.hpu.simulator.streams import Event, GenericEvent, MissingWaitError, Stream


@pytest.fixture
def device():
    with HpuOnCpu():
        yield
    streams.synchronize()


@pytest.fixture
def written(device):
    """A tensor that a side stream has filled, with events from before and after."""
    work = SimpleNamespace(tensor=torch.zeros(4, device="hpu"), stream=Stream())
    work.before = work.stream.record_event()
    with streams.stream(work.stream):
        work.tensor.fill_(7)
    work.after = work.stream.record_event()
    return work


@pytest.mark.usefixtures("device")
def test_hpu_tensors_are_unpinned_cpu_tensors():
    tensors = [
        torch.ones(1, device="hpu:0"),
        torch.ones(1).to("hpu"),
        torch.ones(1, device=torch.device("hpu"), pin_memory=True),
    ]
    assert all(tensor.is_cpu and not tensor.is_pinned() for tensor in tensors)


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


def test_a_generator_on_the_device_follows_its_seed():
    generators = [Generator(device="hpu:0"), Generator("hpu"), Generator()]
    first, again, other = (
        torch.rand(4, generator=generator.manual_seed(seed)).tolist()
        for generator, seed in zip(generators, (1, 1, 2), strict=True)
    )
    assert first == again != other
    assert isinstance(torch.default_generator, Generator | None)


@pytest.mark.parametrize("permuted", [False, True])
@pytest.mark.parametrize("activation", ["silu", "gelu", "relu"])
def test_experts_sum_what_each_token_chose_among_those_on_the_card(permuted, activation):
    random = torch.Generator().manual_seed(0)
    x, weights, gate, up, down = (
        torch.randn(shape, generator=random)
        for shape in [(3, 4), (3, 2), (4, 4, 5), (4, 4, 5), (4, 5, 4)]
    )
    chosen = torch.tensor([[2, 1], [0, 2], [3, 0]])
    activate = getattr(torch.nn.functional, activation)
    outputs = (activate(x @ gate) * (x @ up)) @ down  # by expert and token
    expected = [
        weights[0, 0] * outputs[2, 0] + weights[0, 1] * outputs[1, 0],
        weights[1, 1] * outputs[2, 1],
        torch.zeros(4),
    ]
    held = [(w.mT if permuted else w)[1:3] for w in (torch.cat([gate, up], -1), down)]
    result = experts.mixture_of_experts(x, chosen, weights, *held, permuted, activation, 1, 2)
    assert torch.allclose(result, torch.stack(expected), atol=1e-5)
    with pytest.raises(RuntimeError, match="no activation"):
        experts.mixture_of_experts(x, chosen, weights, *held, permuted, "gelu_tanh", 1, 2)


def test_streams_and_events_are_as_narrow_as_habanas():
    with pytest.raises(TypeError):
        Event(interprocess=True)
    assert not hasattr(Stream(), "cuda_stream")
    assert not hasattr(Stream, "priority_range")


def test_calls_are_spelled_as_in_habanas_library():
    with streams.stream(stream=None), pytest.raises(TypeError):
        streams.synchronize("hpu")
    x = torch.ones(1, 1, 2, 4)
    assert torch.equal(kernels.FusedSDPA.apply(x, x, x), x)
    assert torch.equal(kernels.FusedRMSNorm.apply(x, torch.ones(4), 0.0, True, 0, False), x)
    assert kernels.apply_rotary_pos_emb(x, 0 * x, x)[0, 0, 0].tolist() == [-1, -1, 1, 1]
    with pytest.raises(NotImplementedError):
        kernels.apply_rotary_pos_emb(x, x, x, torch.tensor([1, 0]))


@pytest.mark.parametrize(
    ("installed", "allowed", "ours"),
    [(False, None, True), (True, None, False), (True, "a,hpu", False), (True, "a", True)],
)
def test_our_platform_gives_way_to_intels(monkeypatch, installed, allowed, ours):
    plugins = [SimpleNamespace(name="hpu", module="vllm_gaudi")] if installed else []
    monkeypatch.setattr(simulator, "entry_points", lambda group: plugins)
    monkeypatch.setattr(simulator, "os", SimpleNamespace(environ={"VLLM_PLUGINS": allowed}))
    assert (simulator.register_platform() is not None) == ours


@pytest.mark.parametrize(("command", "said"), [([], "usage:"), (["no-such-tool"], "cannot run")])
def test_the_launcher_refuses_bad_commands(capsys, command, said):
    assert main(command) == 2
    assert said in capsys.readouterr().err


def test_a_product_can_be_written_wider_than_its_factors(device):
    factors = torch.tensor([[256.0, 1]], dtype=torch.bfloat16, device="hpu")
    assert torch.matmul(factors, factors.T, out=torch.empty(1, 1)).item() == 65537


def test_fused_attention_refuses_sinks():
    states, tuning = torch.ones(1, 1, 2, 4), ("None", True, None, "right", None)
    with pytest.raises(NotImplementedError, match="sinks"):
        kernels.FusedSDPA.apply(
            states, states, states, None, 0.0, True, 1.0, *tuning, torch.ones(1)
        )

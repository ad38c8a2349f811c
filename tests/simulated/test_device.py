"""A tensor on the card is no host tensor, and otherwise a tensor like any other."""

import copy
import io
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
import torch
from torch.utils.checkpoint import checkpoint

MIXED = "Expected all tensors to be on the HPU device, but the Gaudi simulator"


def numbers(device="hpu"):
    return torch.arange(4.0, device=device)


def test_every_way_to_the_card_ends_there():
    with torch.device("hpu"):
        by_default = torch.ones(1)
    layer = torch.nn.Linear(1, 1)
    layer.bias.data = layer.bias.data.to("hpu")
    tensors = [
        by_default,
        layer.bias,
        torch.nn.Linear(1, 1).to("hpu").weight,
        torch.tensor([1], device="hpu:0"),
        torch.ones(1).to(torch.device("hpu")),
        torch.zeros_like(torch.ones(1), device="hpu"),
        numbers().new_zeros(1),
        numbers()[1:].sum(),
    ]
    assert {(it.device.type, it.is_hpu, it.is_cpu) for it in tensors} == {("hpu", True, False)}
    assert torch.zeros_like(numbers(), device="cpu").is_cpu
    assert torch.hpu.is_available()
    assert torch.device("hpu", torch.hpu.current_device()) == by_default.device


@pytest.mark.parametrize(
    "mix",
    [
        lambda card, host: card + host,
        lambda card, host: host * card,
        lambda card, host: host + card[0],
        lambda card, host: host[0].add_(card[0]),
        lambda card, host: torch.add(card, card, out=host),
        lambda card, host: torch.cat([card, host]),
        lambda card, host: torch.stack([card[0], host[0]]),
        lambda card, host: card[None] @ host[:, None],
        lambda card, host: card.index_select(0, host.long()),
        lambda card, host: card.gather(0, host.long()),
        lambda card, host: card.masked_fill(host > 1, 0),
        lambda card, host: host[card.long()],
        lambda card, host: torch.nn.functional.embedding(host.long(), card[:, None]),
    ],
)
def test_mixing_devices_raises(mix):
    with pytest.raises(RuntimeError, match=MIXED):
        mix(numbers(), numbers("cpu"))


def test_a_host_tensor_serves_as_a_number_an_index_or_an_assigned_value():
    card, host = numbers(), numbers("cpu")
    assert (host[2] * card).tolist() == [0, 2, 4, 6]
    assert card.masked_fill(card > 1, host[1]).tolist() == [0, 1, 1, 1]
    assert card[torch.tensor([3, 0])].tolist() == [3, 0]
    card[torch.tensor([0, 1])] = host[2:]
    card[2:] = host[:2]
    assert card.tolist() == [2, 3, 0, 1]


def fails_as_on_a_card():
    card = numbers()
    with pytest.raises(TypeError, match="hpu"):
        card.numpy()
    with pytest.raises(RuntimeError, match=MIXED):
        card + numbers("cpu")
    return card.device.type


def test_it_holds_here_in_a_thread_and_in_a_fork():
    fork = multiprocessing.get_context("fork")
    assert fails_as_on_a_card() == "hpu"
    with ProcessPoolExecutor(1, fork) as process, ThreadPoolExecutor(1) as thread:
        assert [it.submit(fails_as_on_a_card).result() for it in (process, thread)] == ["hpu"] * 2


def test_views_share_memory_also_after_it_has_grown():
    base = numbers()
    view, bits = base[2:], base.view(torch.int32)
    view += 10
    base.resize_(100_000)[3] = 0
    assert (base[:4].tolist(), view.tolist(), bits[3].item()) == ([0, 1, 12, 0], [12, 0], 0)
    assert torch.add(view, 1, out=torch.empty(0, device="hpu")).tolist() == [13, 1]


def saved(value):
    torch.save(value, file := io.BytesIO())
    return io.BytesIO(file.getvalue())


def gradient(x):
    return torch.autograd.grad(checkpoint(torch.sgn, x.requires_grad_(), use_reentrant=False)[1], x)


@pytest.mark.parametrize(
    "use",
    [
        copy.deepcopy,
        lambda x: pickle.loads(pickle.dumps(x)),
        lambda x: torch.load(saved(x)),
        lambda x: torch.load(saved(x.cpu()), map_location=x.device),
        lambda x: x.new().set_(
            torch.UntypedStorage(16, device=x.device).copy_(x.untyped_storage())
        ),
        lambda x: x.new().set_(x.untyped_storage()[4:12]),
        lambda x: x.new().set_(x.untyped_storage().new()),
        lambda x: x.set_(),
        lambda x: x.t_().unsqueeze_(0),
        lambda x: (1 - x) % 3 // 2,
        lambda x: (x * 1j).conj().clone(),
        lambda x: (x * 1j).conj().imag.clone(),
        lambda x: x.sort(descending=True).indices,
        lambda x: x[x > 1],
        lambda x: gradient(x)[0],
        lambda x: torch.vmap(torch.sin)(x),
        lambda x: torch.rand(
            3, device=x.device, generator=torch.Generator(x.device).manual_seed(1)
        ),
        lambda x: torch.autocast(x.device.type, enabled=False)(torch.dot)(x, x),
        lambda x: torch.compile(lambda y: y.unique() + 1, backend="hpu_backend")(x),
    ],
)
def test_the_card_gives_what_the_host_does(use):
    result = use(numbers())
    assert result.device.type == "hpu"
    assert torch.equal(result.cpu(), use(numbers("cpu")))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "use",
    [
        lambda x: x.to_sparse(),
        lambda x: torch.sparse_coo_tensor([[0]], [1.0], device="hpu"),
        lambda x: torch.quantize_per_tensor(x, 1.0, 0, torch.qint8),
        lambda x: x.untyped_storage().resize_(0),
        lambda x: x.untyped_storage()._share_fd_cpu_(),
        lambda x: torch.empty(1, device="hpu", pin_memory=True),
        lambda x: torch.autocast("hpu", torch.bfloat16)(torch.dot)(x, x),
        lambda x: torch.compile(torch.sin)(x),
        lambda x: torch.hpu.memory_stats(),
    ],
)
def test_what_it_lacks_is_refused_in_its_name(use):
    with pytest.raises((RuntimeError, AttributeError), match="the Gaudi simulator"):
        use(numbers())


def test_an_error_in_a_backward_pass_reaches_the_caller():
    x = numbers().requires_grad_()
    x.register_hook(lambda gradient: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        x.sum().backward()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("make", [numbers, lambda: numbers().untyped_storage()])
def test_no_method_crashes_the_process(make):
    called = 0
    for name in dir(make()):
        try:
            called += not name.startswith("_") and getattr(make(), name)() is not None
        except Exception:
            continue
    assert called > 25


def test_the_profiler_sees_the_host():
    with torch.profiler.profile() as profile:
        numbers().sin()
    assert "aten::sin" in {event.name for event in profile.events()}


def test_a_seed_for_the_card_is_followed():
    def draw(seed):
        torch.hpu.random.manual_seed_all(seed)
        return torch.rand(4, device="hpu").tolist()

    assert draw(1) == draw(1) != draw(2)
    assert isinstance(torch.default_generator, torch.Generator | None)


ON_TWO_CARDS = """
import sys, torch, torch.distributed as dist
rank = int(sys.argv[1])
dist.init_process_group("gloo", f"file://{sys.argv[2]}", rank=rank, world_size=2)
mine, both = torch.full((1,), rank + 1.0, device="hpu"), torch.empty(2, device="hpu")
dist.all_gather_into_tensor(both, mine)
dist.all_reduce(mine)
dist.barrier()
print(mine.device.type, mine.tolist(), both.tolist())
dist.destroy_process_group()
"""


def test_two_cards_exchange_tensors(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    commands = ([sys.executable, "-c", ON_TWO_CARDS, rank, tmp_path / "store"] for rank in "01")
    cards = [subprocess.Popen(it, stdout=subprocess.PIPE, text=True) for it in commands]
    said = [card.communicate(timeout=120)[0].splitlines()[-1] for card in cards]
    assert said == ["hpu [3.0] [1.0, 2.0]"] * 2
    assert [card.returncode for card in cards] == [0, 0]

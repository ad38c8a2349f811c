"""Faults that would show only on a card, each planted in forge's runtime, show in the simulator."""

import inspect
import textwrap

import pytest
import torch
from forge_hpu.simulator.streams import MissingWaitError

from forge_transforms.hpu.features.sampling.runtime.drawn import Download
from forge_transforms.hpu.features.sampling.runtime.tables import Table
from forge_transforms.hpu.runtime.sampling import buffers, shapes
from tests.support import bias_state, releases
from tests.support.bias_cases import NAMED, same_bits
from tests.support.card_sampler import new_sampler, run_traffic


@pytest.fixture
def plant(monkeypatch):
    def edit(function, old, new):
        source = textwrap.dedent(inspect.getsource(function))
        assert source.count(old) == 1
        exec(source.replace(old, new), function.__globals__, defined := {})
        monkeypatch.setattr(function, "__code__", defined[function.__name__].__code__)

    return edit


def tokens(device):
    return run_traffic(new_sampler(device), 20)


@pytest.mark.parametrize(
    ("fault", "error", "said"),
    [
        ((Table._set, ", device=self.device", ""), RuntimeError, "on the HPU device"),
        ((Download.__init__, '.to("cpu", non_blocking=True)', ""), TypeError, "to numpy"),
    ],
    ids=["a dropped device", "numpy"],
)
def test_the_card_objects_where_the_host_does_not(plant, fault, error, said):
    right = tokens("hpu")
    plant(*fault)
    assert tokens("cpu") == right
    with pytest.raises(error, match=said):
        tokens("hpu")


def test_an_upload_buffer_that_is_filled_again_too_early(plant, monkeypatch):
    kept = {}

    def staged(values):
        buffer = torch.empty_like(values, pin_memory=True)
        return kept.setdefault((values.shape, values.dtype), buffer).copy_(values)

    monkeypatch.setattr(shapes, "staged", staged, raising=False)
    array = "torch.from_numpy(np.ascontiguousarray(array))"
    plant(shapes.upload, array, f"staged({array})")
    with pytest.raises(MissingWaitError, match="during its upload"):
        tokens("hpu")


def test_an_upload_buffer_that_is_filled_again_and_not_sent_again(plant, tmp_path):
    """Where an upload is no copy, the device would see each later write."""
    tree, case = bias_state.extract(releases.forged("0.26.0"), tmp_path), NAMED["token 0"]
    right = bias_state.run(tree, "hpu", case)
    own_memory = "torch.zeros(size, dtype=dtype, device=current_platform.device_type)"
    plant(buffers.init_copied_buffer, own_memory, "buffer.cpu.to(current_platform.device_type)")
    assert same_bits(bias_state.run(tree, "hpu", case), right)
    plant(buffers.uploaded, "buffer.uva.copy_(buffer.cpu)", "pass")
    assert not same_bits(bias_state.run(tree, "hpu", case), right)

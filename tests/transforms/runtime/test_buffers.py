import sys
from array import array
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from forge_transforms.hpu.runtime.sampling import buffers
from tests.support.operators import Recorder


class Staged:
    """Holds writes in the fields that vLLM's `StagedWriteTensor` has."""

    def __init__(self, gpu, *writes):
        self.gpu = gpu
        self._staged_write_indices = [row for row, _, _ in writes]
        self._staged_write_starts = [start for _, start, _ in writes]
        self._staged_write_contents = [value for *_, values in writes for value in values]
        self._staged_write_cu_lens = np.cumsum([len(values) for *_, values in writes]).tolist()

    def clear_staged_writes(self):
        self._staged_write_indices = []


def written(gpu, *writes):
    buffers.apply_write_in_torch(Staged(gpu, *writes))
    return gpu.tolist()


def test_writes_land_in_their_rows_and_nowhere_else():
    table = torch.full((3, 4), 9, dtype=torch.int32)
    assert written(table, (2, 1, [1, 2, 3]), (0, 2, [4])) == [[9, 9, 4, 9], [9] * 4, [9, 1, 2, 3]]


def test_writes_to_a_vector():
    assert written(torch.zeros(3, dtype=torch.int64), (1, 0, [2**40])) == [0, 2**40, 0]


def test_whole_numbers_among_floats():
    assert written(torch.zeros(1, 3), (0, 0, [1, 0.5, -100])) == [[1.0, 0.5, -100.0]]


def test_the_last_write_to_a_place_wins():
    assert written(torch.zeros(1, 4), (0, 0, [1, 2, 3]), (0, 1, [7])) == [[1, 7, 3, 0]]


def test_an_empty_write_changes_nothing():
    assert written(torch.ones(1, 2), (0, 0, [])) == [[1, 1]]


def test_values_kept_by_reference_come_first():
    staged = Staged(torch.zeros(2, 3, dtype=torch.int32), (1, 0, [0, 0, 0]), (0, 0, [0]))
    staged._staged_write_chunks = [array("i", [1]), np.array([2, 3])]
    staged._staged_write_contents = array("i", [4])
    buffers.apply_write_in_torch(staged)
    assert staged.gpu.tolist() == [[4, 0, 0], [1, 2, 3]]


def test_writes_are_applied_and_counted_once():
    staged = Staged(torch.zeros(1, 1), (0, 0, [1]))
    assert buffers.writes_applied(staged) == 0
    for _ in range(2):
        buffers.apply_write_in_torch(staged)
        assert buffers.writes_applied(staged) == 1


def test_the_scatter_has_few_shapes():
    table = torch.zeros(1, 1024)
    with Recorder() as recorder:
        for count in range(1, 1025, 31):
            buffers.apply_write_in_torch(Staged(table, (0, 0, [1] * count)))
    sizes = {shapes[1] for name, shapes in recorder.calls if name == "scatter_"}
    assert sizes == {(64,), (256,), (1024,)}


@pytest.mark.parametrize(("on_hpu", "seen"), [(True, [5, 6]), (False, [0, 0])])
def test_a_buffer_reaches_the_device_only_by_an_upload_on_gaudi(monkeypatch, on_hpu, seen):
    platforms = SimpleNamespace(current_platform=SimpleNamespace(device_type="cpu"))
    monkeypatch.setitem(sys.modules, "vllm.platforms", platforms)
    monkeypatch.setattr(buffers, "is_hpu", lambda: on_hpu)
    buffer = SimpleNamespace()
    buffers.init_copied_buffer(buffer, 2, torch.int32)
    buffer.np[:] = 5, 6
    assert buffer.uva.tolist() == [0, 0]
    assert buffers.uploaded(buffer).uva.tolist() == seen

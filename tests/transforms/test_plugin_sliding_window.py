import pytest
import torch

from forge_transforms.hpu.plugin_fixes.plugin_sliding_window import RUNNER_FILE, TRANSFORM
from forge_transforms.hpu.runtime.windows import Windows, hidden
from tests.support.trees import assert_drifts

BLOCK = 4


@pytest.mark.parametrize("window", [1, 3, 4, 5, 8, 20])
@pytest.mark.parametrize("length", [1, 4, 5, 11])
def test_a_row_sees_the_last_tokens_and_no_others(length, window):
    table = [7, 2, 5][: (length - 1) // BLOCK + 1]
    slots = [table[at // BLOCK] * BLOCK + at % BLOCK for at in range(length)]
    windows = Windows([table], torch.tensor([slots[-1], 0]), window, BLOCK)
    [near] = windows.tables
    usage = torch.tensor([*[BLOCK] * (len(near) - 1), slots[-1] % BLOCK + 1, 1]).bfloat16()
    blocks, rows = torch.tensor([*near, 0]), torch.tensor([*[0] * len(near), -1])
    seen = ~hidden(torch.arange(BLOCK)[None], windows.bounds(blocks, rows, usage))
    assert (blocks[:, None] * BLOCK + torch.arange(BLOCK))[seen].tolist() == [*slots[-window:], 0]


def test_another_choice_of_blocks_is_drift():
    code = TRANSFORM.example.before.replace("table[-8:]", "self.window_of(table)")
    assert_drifts(TRANSFORM, {RUNNER_FILE: code}, "$table[-$_:]")

import pytest
import torch

from forge_transforms.hpu.features.windows.plugin_sliding_window import TRANSFORM
from forge_transforms.hpu.features.windows.runtime.bounds import hidden
from forge_transforms.hpu.features.windows.runtime.buffers import ExactWindows
from tests.support.toy_plugin import assert_drifts, forged, runner_with

BLOCK = 4


def buffers(tables, slots):
    """As Intel's runner gives them for one request, and a block of padding."""
    [near] = tables
    usage = torch.tensor([*[BLOCK] * (len(near) - 1), slots[0] % BLOCK + 1, 1]).bfloat16()
    return torch.tensor([*near, 0]), torch.tensor([*[0] * len(near), -1]), usage


@pytest.mark.parametrize("window", [1, 3, 4, 5, 8, 20])
@pytest.mark.parametrize("length", [1, 4, 5, 11])
def test_a_row_sees_the_last_tokens_and_no_others(length, window):
    table = [7, 2, 5][: (length - 1) // BLOCK + 1]
    slots = [table[at // BLOCK] * BLOCK + at % BLOCK for at in range(length)]
    runner = runner_with(ExactWindows, sliding_window=window, get_habana_paged_attn_buffers=buffers)
    blocks, _, bounds = runner._window_buffers([table], torch.tensor([slots[-1], 0]), BLOCK)
    seen = ~hidden(torch.arange(BLOCK)[None], bounds)
    assert (blocks[:, None] * BLOCK + torch.arange(BLOCK))[seen].tolist() == [*slots[-window:], 0]


def test_the_rounded_window_is_deleted():
    text = forged(TRANSFORM)
    assert "offsets\n        return self._window_buffers(seen, slots, self.block_size, " in text
    assert "forge_bounds.hidden(slots, usage) if is_window else slots >=" in text
    assert "torch.arange(length)\n" in text


def test_another_choice_of_blocks_is_drift():
    assert_drifts(TRANSFORM, "blocks[-most:]", "self.window_of(blocks)", "$table[-$rounded:]")

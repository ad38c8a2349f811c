import pytest
import torch

from forge_transforms.hpu.plugin_fixes.plugin_drafts import RUNNER_FILE, TRANSFORM
from forge_transforms.hpu.runtime import steps
from tests.support.trees import assert_drifts


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("            seen.ext", "            own.reverse()\n            seen.ext", "only lists"),
        ("[own] * rows", "[own]", "enumerate"),
        ("slots = blocks * self.block_size +", "slots =", "$blocks * $size"),
    ],
)
def test_drift(old, new, expected):
    assert_drifts(TRANSFORM, {RUNNER_FILE: TRANSFORM.example.before.replace(old, new)}, expected)


def test_each_row_sees_the_blocks_up_to_its_own_token():
    seen = steps.blocks_seen(torch.tensor([5, 6, 7]), computed=7, scheduled=2, rows=3, block_size=4)
    assert seen == [[5, 6], [5, 6, 7], [5]]


def test_only_padding_goes_to_the_pad_block():
    blocks = torch.tensor([[5, 5, 6], [7, 3, 3]])
    steps.divert_padding(blocks, [3, 1], 99)
    assert blocks.tolist() == [[5, 5, 6], [7, 99, 99]]

import pytest
import torch

from forge_transforms.hpu.features.drafts.plugin_drafts import TRANSFORM
from forge_transforms.hpu.features.drafts.runtime.padding import DraftPadding
from tests.support.toy_plugin import assert_drifts, forged, runner_with


def test_the_rows_are_laid_out_by_the_behaviour_and_no_draft_is_a_placeholder():
    text = forged(TRANSFORM)
    assert "seen = self._blocks_seen(table, context_lens, self.block_size, " in text
    assert "self._divert_padding(own, " in text
    assert "[-1]" not in text


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("assert mine", "mine.reverse()", "enumerate"),
        ("[mine] * rows", "[mine]", "enumerate"),
        ("own * self.block_size +", "own +", "$blocks * $size"),
        ("    finalize_config()", "    pass", "finalize_config"),
    ],
)
def test_drift(old, new, expected):
    assert_drifts(TRANSFORM, old, new, expected)


def test_each_row_sees_the_blocks_up_to_its_own_token():
    table = torch.tensor([[5, 6, 7], [1, 2, 3]])
    seen = runner_with(DraftPadding)._blocks_seen(table, [7, 0], 4, [2, 3])
    assert seen == [[5, 6], [5, 6, 7], [5], [1], [1], [1]]


def test_only_padding_goes_to_the_pad_block():
    blocks = torch.tensor([[5, 5, 6], [7, 3, 3], [0, 0, 0]])
    runner_with(DraftPadding, _PAD_BLOCK_ID=99)._divert_padding(blocks, [3, 1])
    assert blocks.tolist() == [[5, 5, 6], [7, 99, 99], [0, 0, 0]]

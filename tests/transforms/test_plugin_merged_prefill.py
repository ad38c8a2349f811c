import torch

from forge_transforms.hpu.features.batching.plugin_merged_prefill import TRANSFORM
from forge_transforms.hpu.features.batching.runtime.merged_prefill import hide_unfilled_slots
from tests.support.trees import assert_drifts


def test_an_unknown_bias_drifts():
    example = TRANSFORM.example
    assert_drifts(TRANSFORM, {example.path: example.before}, "made from whole blocks")


def test_only_the_rest_of_each_last_block_is_hidden():
    bias = torch.zeros(1, 1, 2, 18)
    hide_unfilled_slots(bias, [5, 0, 4, 3], block_size=4)
    for row in bias[0, 0]:
        assert row.isinf().nonzero().flatten().tolist() == [5, 6, 7, 15]

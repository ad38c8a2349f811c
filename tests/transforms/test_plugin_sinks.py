import torch

from forge_transforms.hpu.features.sinks.plugin_sinks import TRANSFORM
from forge_transforms.hpu.features.sinks.runtime.decodes import in_one_block
from forge_transforms.hpu.recipes import OPERATORS
from tests.support.toy_plugin import assert_drifts, forged


def test_the_fused_softmax_is_only_for_layers_without_a_sink():
    text = forged(TRANSFORM, OPERATORS)
    assert "if extra is None and get_config().fused_block_softmax:" in text
    assert "in_one_block(extra, table, owners)\n        top = torch.maximum" in text


def test_another_way_to_add_the_sink_is_drift():
    assert_drifts(TRANSFORM, "torch.maximum(top, extra)", "top + extra", "maximum")


def test_each_row_keeps_its_sink_in_one_block():
    rows = torch.tensor([1, 0, 1, 1, -1])  # the last is padding, and row 2 has no block
    mapping = (rows[:, None] == torch.arange(3)).float()
    kept = in_one_block(torch.ones(5, 2, 1), mapping, rows).exp().amax((1, 2)) > 0
    assert sorted(rows[kept].tolist()) == [0, 1]

import torch

from forge_transforms.hpu.features.models.port_shared_layers import TRANSFORM
from forge_transforms.hpu.recipes import ROTARY
from tests.support.toy_plugin import assert_drifts, executed, forged


def test_a_rotary_layer_takes_a_query_alone():
    rope = executed(forged(TRANSFORM, ROTARY))["Rope"]()
    assert rope.forward_oot(torch.ones(1, 1), "query", None) == ("turned query", None)


def test_attention_that_shapes_its_keys_another_way_is_drift():
    assert_drifts(TRANSFORM, "keys.view(-1,", "keys.reshape(-1,", "view")

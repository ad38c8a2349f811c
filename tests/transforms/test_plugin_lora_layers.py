from unittest import mock

import torch
from torch.nn import Identity, ModuleDict

from forge_transforms.hpu.features.lora.plugin_lora_layers import TRANSFORM
from forge_transforms.hpu.features.lora.runtime import layers
from forge_transforms.hpu.recipes import WORKER
from tests.support.toy_plugin import forged


def test_the_runner_gets_the_behaviour():
    assert "AdaptedLayers," in forged(TRANSFORM, WORKER)


def test_experts_their_router_and_a_latents_keys_stay_plain():
    experts = ModuleDict({"gate": Identity(), "shared": Identity()})
    experts.moe_config = None
    model = ModuleDict({"experts": experts, "kv_b_proj": Identity(), "gate": Identity()})
    assert [*layers._plain_layers(model)] == ["experts", "experts.gate", "kv_b_proj"]


def test_the_rows_of_queries_and_keys_are_reordered():
    set_lora, rows = mock.Mock(), torch.arange(8)[:, None]
    layers._set_reordered(set_lora, 4, 0, None, [rows, None, rows])
    queries, keys, values = set_lora.call_args.args[2]
    assert (queries.flatten().tolist(), keys) == ([0, 2, 1, 3, 4, 6, 5, 7], None)
    assert values is rows

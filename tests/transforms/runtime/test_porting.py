from types import SimpleNamespace as Object

import numpy as np
import pytest
import torch

from forge_transforms.hpu.features.experts.runtime import routing
from forge_transforms.hpu.features.refusals.runtime import unported
from forge_transforms.hpu.porting.runtime.block_tables import OneBlockTable
from forge_transforms.hpu.porting.runtime.grammars import masks_by_request
from forge_transforms.hpu.porting.runtime.layouts import as_caches

SPECS = {"narrow": Object(page_size_bytes=10), "wide": Object(page_size_bytes=30)}
GROUPS = {
    "one spec for all": Object(
        layer_names=[*SPECS], kv_cache_spec=Object(block_size=128, kv_cache_specs=SPECS)
    ),
    "a spec for each": Object(layer_names=[*SPECS], block_size=128, kv_cache_specs=SPECS),
}


@pytest.mark.parametrize("group", GROUPS.values(), ids=GROUPS)
def test_each_layer_gets_its_own_share_of_the_cache(group):
    whole = [Object(size=200, layers=[*SPECS], offset=0, layer_stride=50)]
    split = as_caches(Object(num_blocks=5, kv_cache_tensors=whole, kv_cache_groups=[group]))
    assert [(it.shared_by, it.size) for it in split.kv_cache_tensors] == [
        (["narrow"], 50),
        (["wide"], 150),
    ]


def test_several_block_tables_are_refused():
    with pytest.raises(ValueError, match="block tables"):
        OneBlockTable().initialize_kv_cache(
            Object(kv_cache_groups=[GROUPS["one spec for all"]] * 2)
        )


@pytest.mark.parametrize(("rows", "second"), [(3, [1, 2]), (8, [4, 5])], ids=["packed", "spaced"])
def test_each_request_gets_its_own_grammar_masks(rows, second):
    step = Object(scheduled_spec_decode_tokens={"b": [7]})
    masks = Object(structured_output_request_ids=["a", "b"], grammar_bitmask=np.arange(rows))
    assert {id: it.tolist() for id, it in masks_by_request(masks, step).items()} == {
        "a": [0],
        "b": second,
    }


@pytest.mark.parametrize(
    ("score", "bias", "is_grouped"),
    [("softmax", None, False), ("softmax", 1, True), ("sigmoid", None, True)],
)
def test_only_a_plain_softmax_stays_with_the_plain_router(score, bias, is_grouped):
    layer = Object(scoring_func=score, e_score_correction_bias=bias)
    layer.use_grouped_topk, layer.custom_routing_function = False, None
    routing.use_one_group(layer)
    assert layer.use_grouped_topk is is_grouped


def config(connector=None, loader="auto", tolerant=False, **model):
    flags = "multimodal_config is_hybrid use_mla"
    plain = dict.fromkeys(flags.split())
    return Object(
        model_config=Object(**plain | {"architectures": ["Plain"], "quantization": None} | model),
        cache_config=Object(kv_offloading_size=None),
        kv_transfer_config=connector,
        load_config=Object(load_format=loader),
        parallel_config=Object(enable_fault_tolerance=tolerant),
    )


@pytest.mark.parametrize(
    ("settings", "feature"),
    [
        ({"connector": Object(kv_connector="NixlConnector")}, "KV connectors"),
        ({"architectures": ["Special"]}, "model overrides"),
    ],
)
def test_a_refusal_names_the_feature_and_the_release(settings, feature):
    media = Object(language_model_only=False)
    served = config(is_hybrid=True, multimodal_config=media, quantization="awq_hpu")
    unported.check_config(served, "0.1.2", ["Special"])
    with pytest.raises(ValueError, match=rf"{feature}.* 0\.1\.2"):
        unported.check_config(config(**settings), "0.1.2", ["Special"])


@pytest.mark.parametrize(
    ("settings", "feature"),
    [
        ({"tolerant": True}, "fault tolerance"),
        ({"loader": "ipc_cache"}, "weights shared between processes"),
        ({"loader": "model_share"}, "weights shared between processes"),
    ],
)
def test_what_the_plugin_never_had_is_refused_without_a_release(settings, feature):
    with pytest.raises(ValueError, match=rf"on Gaudi: {feature}\.$"):
        unported.check_config(config(**settings), "0.1.2", [])


def test_a_module_that_fails_to_load_stops_only_its_own_models(monkeypatch):
    monkeypatch.setattr(unported, "_broken", {})
    monkeypatch.setattr(unported, "is_eight_bit", lambda config: True)
    unported.check_config(config(quantization="fp8"), "0.1.2", [])
    unported.load("FP8 and W8A8 checkpoints", "no_such_module")
    unported.check_config(config(), "0.1.2", [])
    with pytest.raises(ValueError, match="FP8 and W8A8"):
        unported.check_config(config(quantization="fp8"), "0.1.2", [])


@pytest.mark.parametrize(("on_input", "scaled", "weight"), [(False, 1, 0.25), (True, 0.25, 1)])
def test_a_weight_goes_where_the_layer_says(on_input, scaled, weight):
    layer = Object(apply_router_weight_on_input=on_input)
    tokens, _, weights = routing.weighed(layer, torch.ones(1, 1), None, torch.full((1, 1), 0.25))
    assert (tokens.item(), weights.item()) == (scaled, weight)

from types import SimpleNamespace

import pytest

from forge_transforms.hpu.features.quantization.runtime.schemes import is_eight_bit

FP8, INT8 = {"num_bits": 8, "type": "float"}, {"num_bits": 8, "type": "int"}
CHANNEL, BLOCK = {"strategy": "channel"}, {"strategy": "block", "block_structure": [128, 128]}
DYNAMIC = {"dynamic": True}


def fp8(inputs="dynamic", **more):
    return {"quant_method": "fp8", "activation_scheme": inputs, **more}


def tensors(*groups, **more):
    groups = {
        f"group_{number}": {"weights": weights, "input_activations": inputs}
        for number, (weights, inputs) in enumerate(groups)
    }
    method = {"quant_method": "compressed-tensors", "format": "float-quantized"}
    return {**method, "config_groups": groups, **more}


def accepts(stored, **model):
    defaults = {
        "model_arch_config": SimpleNamespace(quantization_config=stored),
        "quantization": (stored or fp8())["quant_method"],
        "quantization_config": None,
        "is_moe": False,
    }
    return is_eight_bit(SimpleNamespace(model_config=SimpleNamespace(**defaults | model)))


USUAL = FP8 | CHANNEL, FP8 | DYNAMIC


@pytest.mark.parametrize(
    ("stored", "with_experts"),
    [
        (fp8(), True),
        (fp8(weight_block_size=[128, 128], fmt="e4m3"), True),
        (fp8("static"), False),
        (tensors(USUAL, kv_cache_scheme=None, sparsity_config={}, transform_config={}), True),
        (tensors((FP8 | BLOCK, FP8 | DYNAMIC)), True),
        (tensors((FP8 | {"strategy": "tensor"}, FP8), format="naive-quantized"), False),
        (tensors((FP8 | CHANNEL, None)), False),
        (tensors((INT8 | CHANNEL, INT8 | DYNAMIC), format="int-quantized"), False),
    ],
)
def test_the_kinds_that_have_run(stored, with_experts):
    assert accepts(stored)
    assert accepts(stored, is_moe=True) == with_experts


@pytest.mark.parametrize(
    "stored",
    [
        None,
        {"quant_method": "awq"},
        fp8(weight_block_size=[1, 32]),
        fp8(weight_block_size=[128, 128], scale_fmt="ue8m0"),
        fp8(store_dtype="mxfp4"),
        fp8(moe_sparsity_config={"method": "pruned"}),
        tensors(),
        tensors(USUAL, moe_sparsity_config={"method": "pruned"}),
        tensors(USUAL, kv_cache_scheme=FP8),
        tensors(USUAL, transform_config={"config_groups": {"u": {}}}),
        tensors(USUAL, format="pack-quantized"),
        tensors(USUAL, (INT8 | CHANNEL | {"num_bits": 4}, INT8 | DYNAMIC)),
        tensors((INT8 | CHANNEL, INT8)),
        tensors((INT8 | CHANNEL, None)),
        tensors((INT8 | CHANNEL, FP8 | DYNAMIC)),
        tensors((INT8 | CHANNEL | {"symmetric": False}, INT8 | DYNAMIC)),
        tensors((FP8 | {"strategy": "group", "group_size": 32}, FP8 | DYNAMIC)),
        tensors((FP8 | BLOCK, None)),
        tensors((None, FP8 | DYNAMIC)),
    ],
)
def test_no_other_kind(stored):
    assert not accepts(stored)


def test_nothing_that_is_quantized_while_it_loads():
    assert not accepts(fp8(), quantization_config={"moe": "mxfp4"})
    assert not accepts(tensors(USUAL), quantization="fp8")

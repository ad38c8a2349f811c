"""The checkpoints here are written bit by bit, as each format's own loader reads them."""

import pytest
import torch

from forge import Status
from forge_transforms.hpu.features.quantization.plugin_packed_weights import TRANSFORM
from forge_transforms.hpu.features.quantization.runtime import packed_schemes, settings
from forge_transforms.hpu.features.quantization.runtime.repacking import repacked
from forge_transforms.hpu.recipes import PACKAGE
from tests.support.families import QUANTIZATIONS, tensors
from tests.support.toy_plugin import forged, on_an_older_tag

pytestmark = pytest.mark.usefixtures("all_code_is_known")

RISING = 0x76543210
GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": 8}


def word(*numbers):
    return torch.tensor([numbers]).int()


def loaded(config, **parts):
    scheme = packed_schemes.read(config["quant_method"], config)
    weights = repacked(scheme, [(f"layer.{name}", it) for name, it in parts.items()])
    return {name.removeprefix("layer."): it.tolist() for name, it in weights}


def test_an_older_tag_keeps_its_own_code():
    assert on_an_older_tag(TRANSFORM) is Status.NOT_NEEDED


def test_one_config_takes_the_place_of_intels():
    text = forged(TRANSFORM, PACKAGE)
    assert [it for it in ("hpu_awq", "hpu_gptq", "packed_config") if it in text] == [
        "packed_config"
    ]


def test_awq_holds_the_even_columns_first():
    config, packed = QUANTIZATIONS["awq"], word(0x75316420)
    parts = loaded(config, qweight=packed, qzeros=packed, scales=torch.ones(1, 8))
    assert parts["qweight"] == parts["qzeros"] == [[RISING]]


@pytest.mark.parametrize(
    ("config", "zeros"),
    [(GPTQ, RISING), (GPTQ | {"checkpoint_format": "gptq_v2"}, RISING - 0x11111110 + 0xF)],
    ids=["first", "second"],
)
def test_only_gptqs_first_format_takes_one_from_its_zeros(config, zeros):
    stored = word(0x6543210F)
    parts = loaded(config, qweight=word(*[RISING] * 8), qzeros=stored, scales=torch.ones(1, 8))
    assert parts["qzeros"] == [[zeros]]
    assert parts["qweight"] == [[0x11111111 * row] for row in range(8)]


def test_symmetric_weights_have_their_zero_in_the_middle():
    parts = loaded(
        QUANTIZATIONS["w8a16"], weight_packed=word(0x04030201), weight_scale=torch.ones(1, 1)
    )
    assert (parts["qweight"], parts["qzeros"]) == ([[1], [2], [3], [4]], [[128]])


def test_a_part_that_is_missing_is_named():
    with pytest.raises(ValueError, match="lacks the zeros of layer"):
        loaded(GPTQ, qweight=word(0), scales=torch.ones(1, 8))


@pytest.mark.parametrize("config", QUANTIZATIONS.values(), ids=QUANTIZATIONS)
def test_published_settings_are_taken(config):
    assert settings.check(config) is None


@pytest.mark.parametrize(
    ("config", "named"),
    [
        (GPTQ | {"bits": 3}, "bits"),
        (GPTQ | {"checkpoint_format": "marlin"}, "checkpoint_format"),
        (GPTQ | {"dynamic": {"+:.*mlp": {"bits": 8}}}, "dynamic"),
        (GPTQ | {"unheard_of": True}, "unheard_of"),
        (QUANTIZATIONS["awq"] | {"version": "gemv"}, "version"),
        (tensors("pack-quantized", {"num_bits": 4, "type": "float"}), "type"),
        (QUANTIZATIONS["w4a16"] | {"transform_config": {"a": 1}}, "transform_config"),
    ],
)
def test_a_setting_that_is_not_honoured_is_refused_by_name(config, named):
    with pytest.raises(ValueError, match=named):
        settings.check(config) or packed_schemes.read(config["quant_method"], config)

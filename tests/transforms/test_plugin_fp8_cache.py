from types import SimpleNamespace as Object

import pytest
import torch

from forge_transforms.hpu.features.quantization.plugin_fp8_cache import TRANSFORM
from forge_transforms.hpu.features.quantization.runtime import cache
from forge_transforms.hpu.recipes import PLATFORM
from tests.support.toy_plugin import assert_drifts, forged


def renamed(name, **settings):
    config = Object(cache_config=Object(cache_dtype=name, **settings))
    cache.rename(config)
    return config.cache_config.cache_dtype


def test_the_platform_renames_the_type():
    assert "forge_cache.rename(config)" in forged(TRANSFORM, PLATFORM)


def test_a_platform_without_the_place_is_drift():
    assert_drifts(TRANSFORM, "config.parallel_config", "None", "parallel_config")


def test_vllms_names_mean_intels():
    assert [*map(renamed, ["fp8", "fp8_e4m3", "auto"])] == ["fp8_inc", "fp8_inc", "auto"]


@pytest.mark.parametrize(
    ("name", "settings", "named"),
    [("fp8_e5m2", {}, "fp8_e5m2"), ("fp8", {"calculate_kv_scales": True}, "calculate_kv_scales")],
)
def test_what_is_not_honoured_is_refused(name, settings, named):
    with pytest.raises(ValueError, match=named):
        renamed(name, **settings)


def test_keys_are_narrowed_only_by_the_cache():
    stored = torch.empty(1, dtype=torch.float8_e4m3fn)
    assert cache.storable(torch.ones(1), stored).dtype == torch.bfloat16

from types import SimpleNamespace as Object

import pytest

from forge_transforms.hpu.features.hybrid.port_hybrid import LINEAR, TRANSFORM
from forge_transforms.hpu.recipes import MIXER
from forge_transforms.hpu.runtime.plugin.caches import Caches
from tests.support.toy_plugin import forged


@pytest.mark.parametrize("place", [MIXER, LINEAR], ids=str)
def test_each_kind_of_layer_keeps_the_runners_tensors(place):
    assert "self.kv_cache = kv_cache" in forged(TRANSFORM, place)


def test_only_attention_splits_its_blocks():
    groups = [Object(block_size=768, mamba_type=2), Object(block_size=768)]
    caches = Object(kv_cache_groups=[Object(kv_cache_spec=it) for it in groups])
    assert Caches.kernel_block_sizes(caches, [128, 256, 512]) == [768, 256]

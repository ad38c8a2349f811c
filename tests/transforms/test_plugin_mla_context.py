from forge_transforms.hpu.features.mla.plugin_mla_context import TRANSFORM
from forge_transforms.hpu.recipes import ATTENTION
from tests.support.toy_plugin import assert_drifts, forged


def test_a_prompt_reads_by_number_and_a_decode_does_not():
    text = forged(TRANSFORM, ATTENTION)
    assert "latent_cache_k, True)\n        context =" in text
    assert "latent_cache_k, False)\n        answer =" in text


def test_a_prompt_that_reads_its_context_another_way_is_drift():
    assert_drifts(TRANSFORM, "fetch_from_cache", "gather", "fetch_from_cache")

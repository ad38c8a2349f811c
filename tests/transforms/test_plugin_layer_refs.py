from forge_transforms.hpu.features.quantization.plugin_layer_refs import OPS, TRANSFORM
from tests.support.trees import assert_drifts, assert_rewrites

BEFORE = """
    def gaudi_weight_wrapper(load): return lambda: load()
    def unrelated(load): return lambda: load()
    @traced
    def synced_weight_loader(load): return lambda: load()
"""


def test_both_wrappers_and_nothing_else():
    after = """
        from vllm._forge import loaders as forge_loaders
        @forge_loaders.releasing
        def gaudi_weight_wrapper(load): return lambda: load()
        def unrelated(load): return lambda: load()
        @forge_loaders.releasing
        @traced
        def synced_weight_loader(load): return lambda: load()
    """
    assert_rewrites(TRANSFORM, OPS, BEFORE, after)


def test_drift():
    assert_drifts(TRANSFORM, {OPS: BEFORE.replace("synced_", "")}, "synced_weight_loader")
    assert_drifts(TRANSFORM, {OPS: BEFORE.replace("(load)", "(load, scale)")}, "one weight loader")
    counting = BEFORE.replace("return lambda", "seen = []; return lambda")
    assert_drifts(TRANSFORM, {OPS: counting}, "in one closure")

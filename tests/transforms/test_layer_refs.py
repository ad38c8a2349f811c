from forge_transforms.hpu.vllm_fixes.layer_refs import SANITIZE, TRANSFORM
from tests.support.trees import assert_drifts, assert_rewrites, assert_unchanged, tidy

WRAPPING = {TRANSFORM.example.path: TRANSFORM.example.before}
BEFORE = tidy("""
    import types
    NOBODY = object()

    def sanitize_layer_refs(tensor, layer):
        "Unbind."
        return swap(tensor, layer, NOBODY)

    def restore_layer_refs(tensor, layer):
        return swap(tensor, NOBODY, layer)
""")


def test_partials_are_rebound_both_ways():
    after = """
        import types
        from vllm._forge import loaders as forge_loaders
        NOBODY = object()

        def sanitize_layer_refs(tensor, layer):
            "Unbind."
            forge_loaders.rebind(tensor, layer, NOBODY)
            return swap(tensor, layer, NOBODY)

        def restore_layer_refs(tensor, layer):
            forge_loaders.rebind(tensor, NOBODY, layer)
            return swap(tensor, NOBODY, layer)
    """
    assert_rewrites(TRANSFORM, SANITIZE, BEFORE, after, WRAPPING)


def test_the_platforms_definition_stays():
    code = "def make_synced_weight_loader(cls, load): return load"
    assert_unchanged(TRANSFORM, "vllm/platforms/tpu.py", code, {SANITIZE: BEFORE, **WRAPPING})


def test_drift():
    assert_drifts(TRANSFORM, {SANITIZE: BEFORE}, "a call of make_synced_weight_loader")
    assert_drifts(TRANSFORM, {SANITIZE: BEFORE.replace("object()", "None"), **WRAPPING}, "sentinel")
    indirect = {"vllm/a.py": "wrap = platform.make_synced_weight_loader"}
    assert_drifts(TRANSFORM, {SANITIZE: BEFORE, **WRAPPING, **indirect}, "a known use")

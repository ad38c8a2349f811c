from forge_transforms.hpu.vllm_fixes.layer_counts import CONFIG, TRANSFORM
from tests.support.trees import assert_drifts, assert_rewrites, tidy

METHOD = tidy("""
    class ModelConfig:
        def get_num_layers_by_block_type(self, wanted):
            kinds = getattr(self.config, "layers_block_type")
            hybrids = sum(k == "hybrid" for k in kinds)
            others = sum(k == wanted for k in self.layer_types)
            return sum(wanted == k for k in kinds[1:])
""")


def test_only_the_count_by_the_asked_name_changes():
    after = METHOD.replace("wanted == k", "forge_layer_types.is_same(wanted, k)")
    added = "from vllm._forge import layer_types as forge_layer_types\n"
    assert_rewrites(TRANSFORM, CONFIG, METHOD, added + after)


def test_drift():
    assert_drifts(TRANSFORM, {CONFIG: METHOD.replace("wanted == k", "wanted in k")}, "a comparison")
    assert_drifts(TRANSFORM, {CONFIG: METHOD.replace("layers_block_type", "kinds")}, "a count over")

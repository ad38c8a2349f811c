from types import SimpleNamespace as Object

from forge import Status
from forge_transforms.hpu.runtime import gemma
from forge_transforms.hpu.vllm_fixes.gemma_heads import LOADER, MODEL, TRANSFORM
from tests.support.trees import assert_drifts, assert_unchanged


def test_a_model_that_reads_single_layers_needs_nothing():
    outcome = assert_unchanged(
        TRANSFORM, LOADER, TRANSFORM.example.before, {MODEL: "size = layer.head_dim"}
    )
    assert outcome.status is Status.NOT_NEEDED


def test_another_loader_is_drift():
    files = {MODEL: "getattr(config, 'global_head_dim', 8)", LOADER: "def get_config(): ..."}
    assert_drifts(TRANSFORM, files, "patch_rope_parameters")


def test_the_sizes_get_their_names_back():
    full = Object(head_dim=128, num_key_value_heads=1)
    text = Object(attention_k_eq_v=True, is_heterogeneous=True)
    text.per_layer_config = {"full_attention": full}
    gemma.name_global_heads(Object(get_text_config=lambda: text))
    assert (text.global_head_dim, text.num_global_key_value_heads) == (128, 1)
    assert text.per_layer_config is None

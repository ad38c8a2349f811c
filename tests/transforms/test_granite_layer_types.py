from forge import Status
from forge_transforms.hpu.vllm_fixes.granite_layer_types import MODEL, TABLE, TRANSFORM
from tests.support.trees import assert_drifts, assert_rewrites, assert_unchanged


def test_a_table_on_one_line():
    old = "'mamba': M, 'attention': A"
    new = f'"linear_attention": M, "full_attention": A, {old}'
    assert_rewrites(TRANSFORM, MODEL, f"{TABLE}: dict = {{{old}}}", f"{TABLE}: dict = {{{new}}}")


def test_a_table_with_the_new_names():
    code = f"{TABLE} = {{'full_attention': A, 'linear_attention': M}}"
    assert assert_unchanged(TRANSFORM, MODEL, code).status is Status.NOT_NEEDED


def test_drift():
    assert_drifts(TRANSFORM, {MODEL: f"{TABLE} = make()"}, "a dict display")
    assert_drifts(TRANSFORM, {MODEL: f"{TABLE} = {{'attention': A}}"}, "each layer type")

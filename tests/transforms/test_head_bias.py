from forge import Status
from forge_transforms.hpu.vllm_fixes.head_bias import MODEL, TRANSFORM
from tests.support.trees import apply, assert_unchanged


def test_a_model_that_adds_the_bias_needs_nothing():
    assert assert_unchanged(TRANSFORM, MODEL, TRANSFORM.example.after).status is Status.NOT_NEEDED


def test_a_vllm_without_the_model_needs_nothing():
    assert apply(TRANSFORM, {"vllm/__init__.py": ""})[0].status is Status.NOT_NEEDED

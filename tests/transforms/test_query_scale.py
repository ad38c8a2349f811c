from types import SimpleNamespace as Object

from forge import Status
from forge_transforms.hpu.runtime import ropes
from forge_transforms.hpu.vllm_fixes.query_scale import MODEL, TRANSFORM
from tests.support.trees import assert_drifts, assert_unchanged


def test_a_model_that_reads_the_rotary_settings_needs_nothing():
    code = TRANSFORM.example.before.replace(
        'getattr(config, "llama_4_scaling", None)', 'rope["llama_4_scaling_beta"]'
    )
    assert assert_unchanged(TRANSFORM, MODEL, code).status is Status.NOT_NEEDED


def test_a_model_that_reads_neither_is_drift():
    assert_drifts(
        TRANSFORM, {MODEL: TRANSFORM.example.before.replace("llama_4", "other")}, "llama_4_scaling"
    )


def test_only_a_config_with_the_setting_has_a_scale():
    trained = {"original_max_position_embeddings": 64}
    assert ropes.query_scale(Object(rope_parameters=trained)) is None
    config = Object(rope_parameters={"llama_4_scaling_beta": 0.1, **trained})
    assert ropes.query_scale(config) == {"beta": 0.1, **trained}

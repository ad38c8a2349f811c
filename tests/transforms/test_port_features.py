import pytest

from forge_transforms.hpu.features.refusals.port_features import TRANSFORM
from forge_transforms.hpu.recipes import MODELS, PACKAGE, PLATFORM
from tests.support.porting import LATER
from tests.support.toy_plugin import forged

pytestmark = pytest.mark.usefixtures("all_code_is_known")


def test_only_ported_models_stay_registered():
    text = forged(TRANSFORM, MODELS)
    assert [name for name in ("Mini", "Seed", "Moe") if name in text] == ["Moe"]


def test_a_model_is_refused_unless_the_transformers_backend_has_taken_it():
    assert """(config, "0.1.2", overridden=['Mini'])""" in forged(TRANSFORM, PLATFORM)
    native = LATER | {"vllm/model_executor/models/seed_oss.py": ""}
    assert "['Mini', 'Seed']" in forged(TRANSFORM, PLATFORM, vllm=native)


def test_a_ported_feature_is_loaded_so_that_it_cannot_stop_the_others():
    text = forged(TRANSFORM, PACKAGE)
    assert '.load("FP8 and W8A8 checkpoints", "vllm_gaudi.ops.hpu_fp8")' in text
    assert "oot_mla" not in text


def test_the_runner_loses_the_code_of_refused_features():
    text = forged(TRANSFORM)
    assert [it for it in ("eagle", "llama4", "mamba", "connector", "False:") if it in text] == []
    assert "is_qwen:\n        from vllm_gaudi.models.qwen3_next import" in text

import pytest

from forge_transforms.hpu.features.refusals.port_features import TRANSFORM
from forge_transforms.hpu.recipes import MODELS, PACKAGE, PLATFORM
from tests.support.toy_plugin import forged

pytestmark = pytest.mark.usefixtures("all_code_is_known")


def test_only_ported_models_stay_registered():
    text = forged(TRANSFORM, MODELS)
    assert [name for name in ("Mini", "Seed", "Moe") if name in text] == ["Moe"]


def test_an_override_is_refused_only_if_vllms_model_cannot_stand_in():
    assert """(config, "0.1.2", overridden=[])""" in forged(TRANSFORM, PLATFORM)
    assert "overridden=['Mini']" in forged(TRANSFORM, PLATFORM, old="minimax_m2", new="minimax_m3")


def test_a_ported_feature_is_loaded_so_that_it_cannot_stop_the_others():
    text = forged(TRANSFORM, PACKAGE)
    assert '.load("FP8 and W8A8 checkpoints", "vllm_gaudi.ops.hpu_fp8")' in text
    assert '.load("MLA", "vllm_gaudi.attention.oot_mla")' in text


def test_the_runner_loses_the_code_of_refused_features():
    text = forged(TRANSFORM)
    assert [
        it for it in ("llama4", "qwen", "(KVConnectorModelRunnerMixin", "False:") if it in text
    ] == []

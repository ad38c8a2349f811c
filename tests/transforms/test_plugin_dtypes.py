from types import SimpleNamespace as Object

import torch

from forge_transforms.hpu.features.models.plugin_dtypes import TRANSFORM
from forge_transforms.hpu.features.models.runtime.dtypes import follow_model
from forge_transforms.hpu.recipes import PLATFORM
from tests.support.toy_plugin import assert_drifts, forged


def test_they_follow_after_the_model_was_converted():
    text = forged(TRANSFORM, PLATFORM)
    assert text.index("dtype = torch.bfloat16") < text.index("forge_dtypes.follow_model(config)")


def test_a_platform_that_converts_no_model_is_drift():
    assert_drifts(TRANSFORM, "model_config.dtype = torch.bfloat16", "warn()", "torch.bfloat16")


def test_adapters_and_a_drafter_take_the_models_type():
    lora, drafter = Object(lora_dtype=torch.float16), Object(dtype=torch.float32)
    model, drafts = Object(dtype=torch.bfloat16), Object(draft_model_config=drafter)
    follow_model(Object(model_config=model, lora_config=lora, speculative_config=drafts))
    assert (lora.lora_dtype, drafter.dtype) == (torch.bfloat16, torch.bfloat16)

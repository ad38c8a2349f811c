"""What the plugin cannot serve is refused with a ValueError that names it."""

from collections.abc import Callable
from unittest import mock

import torch

from ....verify.probes import expect


def probe_request() -> None:
    from vllm import SamplingParams
    from vllm.platforms import current_platform

    check = current_platform.validate_request
    check({"type": "token", "prompt_token_ids": [1]}, SamplingParams(seed=1, bad_words=["cat"]))
    embeds = {"type": "embeds", "prompt_embeds": torch.zeros(1, 8)}
    _expect_refusal(lambda: check(embeds, SamplingParams()), "prompt_embeds")


def probe_model() -> None:
    from vllm.config import VllmConfig
    from vllm.platforms import current_platform

    config = VllmConfig()
    model = mock.MagicMock(is_encoder_decoder=True, is_hybrid=False, max_model_len=128)
    vars(config)["model_config"] = model
    _expect_refusal(lambda: current_platform.check_and_update_config(config), "Encoder-decoder")


def probe_attention() -> None:
    from vllm_gaudi.attention.backends.hpu_attn import HPUAttentionImpl

    _expect_refusal(lambda: HPUAttentionImpl(2, 64, 1.0, 2, [0.5, 0.25], None, "auto"), "ALiBi")


def _expect_refusal(attempt: Callable[[], object], feature: str) -> None:
    try:
        attempt()
    except Exception as error:
        is_named = isinstance(error, ValueError) and feature in str(error)
        expect(is_named, f"{feature} fails without its name: {error!r}")
    else:
        expect(False, f"{feature} is accepted, though the runner cannot serve it")

"""The forward pass behind `/health_generate`."""

import logging
from typing import Any

import torch


def probe_forward(runner: Any) -> str | None:
    """What went wrong, if anything. vLLM asks only while no request is running."""
    one_token = 1, 1, 0 if runner.is_pooling_model else 1
    prompt, decode = (one_token, None) if runner.is_pooling_model else (None, one_token)
    try:
        runner._prepare_dummy_scenario(prompt, decode)
        torch.hpu.synchronize()  # type: ignore[attr-defined]
    except Exception as error:
        logging.getLogger("vllm").exception("The forward probe failed")
        return repr(error)
    return None

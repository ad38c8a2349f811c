"""The forward pass behind `/health_generate`."""

import logging
from typing import Any

import torch

from . import pooling


def probe_forward(runner: Any) -> str | None:
    """What went wrong, if anything. vLLM asks only while no request is running."""
    try:
        if runner.is_pooling_model:
            pooling.run_one_token(runner)
        else:
            runner._dummy_run(1)
        torch.hpu.synchronize()  # type: ignore[attr-defined]
    except Exception as error:
        logging.getLogger("vllm").exception("The forward probe failed")
        return repr(error)
    return None

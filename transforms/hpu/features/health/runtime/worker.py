"""The forward pass behind `/health_generate`."""

import logging

import torch

from ....runtime.plugin.runner import Worker
from ...pooling.runtime.passes import run_one_token


class ProbesForward(Worker):
    def probe_forward(self) -> str | None:
        """What went wrong, if anything. vLLM asks only while no request is running."""
        try:
            if self.model_runner.is_pooling_model:
                run_one_token(self.model_runner)
            else:
                self.model_runner._dummy_run(1)
            torch.get_device_module("hpu").synchronize()
        except Exception as error:
            logging.getLogger("vllm").exception("The forward probe failed")
            return repr(error)
        return None

"""The plugin's model runner with no model: its own methods, and the attributes that it is given."""

from typing import Any

import torch


def bare_runner(**attributes: object) -> Any:
    from vllm_gaudi.v1.worker.hpu_model_runner import HPUModelRunner

    runner = object.__new__(HPUModelRunner)
    vars(runner).update(attributes, device=torch.device("hpu"))
    return runner


def batch_of_requests() -> Any:
    from vllm_gaudi.v1.worker.hpu_input_batch import InputBatch, LogitsProcessors

    with torch.device("cpu"):
        return InputBatch(
            max_num_reqs=4,
            max_model_len=256,
            max_num_batched_tokens=256,
            device=torch.device("hpu"),
            pin_memory=False,
            vocab_size=512,
            block_sizes=[128],
            kernel_block_sizes=[128],
            logitsprocs=LogitsProcessors(),
        )

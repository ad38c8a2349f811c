"""What Intel's model runner still touches of the samplers that vLLM has deleted."""

import torch

from .plugin_sampler import REJECTED

PLACEHOLDER_TOKEN_ID = REJECTED
GREEDY_TEMPERATURE = 0
rejection_sample = None  # the plugin puts its own here, which nothing calls


class Sampler(torch.nn.Module):
    """Never called. Whether the runner compiles it decides whether forge's sampler is compiled."""


class RejectionSampler:
    def __init__(self, sampler: Sampler) -> None:
        pass

    @staticmethod
    def parse_output(tokens: torch.Tensor, vocab_size: int) -> list[list[int]]:
        return [[token for token in row if token != REJECTED] for row in tokens.tolist()]

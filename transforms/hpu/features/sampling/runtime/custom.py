"""Custom logits processors, with an instance for each request.

A processor keeps its state by batch row, and expects each call to hold every row. The runner
samples prompts and running requests apart, so only a batch of one request can keep that promise.
"""

import copy
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch

from ....runtime.plugin.configs import Config
from ....runtime.plugin.requests import SamplingParams
from ....runtime.sampling.bias_kernel import MASKED

if TYPE_CHECKING:
    from vllm.v1.sample.logits_processor import BatchUpdate


class Pool:
    """Instances are used again, since making one may be slow."""

    def __init__(self, classes: Sequence[Any], config: Config, device: torch.device) -> None:
        self.classes, self.device = classes, device
        self.config = copy.copy(config)
        self.config.scheduler_config = copy.copy(config.scheduler_config)
        self.config.scheduler_config.max_num_seqs = 1
        self.idle: list[list[Any]] = []

    def open(self, params: SamplingParams, prompt: list[int], output: list[int]) -> "Processors":
        return Processors(self, params, prompt, output)

    def take(self) -> list[Any]:
        return self.idle.pop() if self.idle else self.make()

    def make(self) -> list[Any]:
        return [processor(self.config, self.device, False) for processor in self.classes]


class Processors:
    """Those of one request. `output` is its running list of tokens."""

    def __init__(
        self, pool: Pool, params: SamplingParams, prompt: list[int], output: list[int]
    ) -> None:
        self.pool, self.params, self.instances = pool, params, pool.take()
        self.update: BatchUpdate | None = _update(added=[(0, params, prompt, output)])

    def before_penalties(self, row: torch.Tensor) -> None:
        for processor in self.instances:
            processor.update_state(self.update)
        self.update = None
        self._apply(row, argmax_invariant=False)

    def after_penalties(self, row: torch.Tensor) -> None:
        pass

    def after_temperature(self, row: torch.Tensor) -> None:
        """Applies the temperature and min_p too, since vLLM runs these processors after both."""
        row.div_(self.params.temperature)
        if self.params.min_p:
            row.masked_fill_(row < row.amax() + math.log(self.params.min_p), MASKED)
        self._apply(row, argmax_invariant=True)

    @property
    def follow_temperature(self) -> bool:
        is_random = self.params.temperature > 0
        return is_random and any(processor.is_argmax_invariant() for processor in self.instances)

    def release(self) -> None:
        if self.update is None:
            for processor in self.instances:
                processor.update_state(_update(removed=[0]))
        self.pool.idle.append(self.instances)

    def _apply(self, row: torch.Tensor, argmax_invariant: bool) -> None:
        for processor in self.instances:
            if processor.is_argmax_invariant() == argmax_invariant:
                result = processor.apply(row)
                if result is not row:
                    row.copy_(result)


def _update(added: Sequence[object] = (), removed: Sequence[int] = ()) -> "BatchUpdate":
    from vllm.v1.sample.logits_processor import BatchUpdate

    return BatchUpdate(batch_size=len(added), removed=removed, added=added, moved=())

"""Custom logits processors of vLLM's second runner, which keep their state by slot.

Each request has instances of its own, with one slot. A draft counts as a token that is committed.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from vllm.v1.worker.gpu.sample.logits_processor import LogitsContext, build_custom_logits_processors

from ....runtime.plugin.configs import Config
from ....runtime.plugin.requests import SamplingParams
from ....runtime.sampling.shapes import upload
from . import custom
from .runner import HasSampler


class Buffer:
    """With the views that processors know from vLLM's buffers."""

    def __init__(self, device: torch.device, *shape: int) -> None:
        self.cpu = torch.zeros(shape, dtype=torch.int32)
        self.np, self.gpu = self.cpu.numpy(), self.cpu.to(device, copy=True)

    def write(self, values: list[int]) -> None:
        """All of it goes to the device, so that there is one shape."""
        self.np.reshape(-1)[: len(values)] = values
        self.gpu.copy_(self.cpu.clone(), non_blocking=True)


class Pool(custom.Pool):
    def open(self, params: SamplingParams, prompt: list[int], output: list[int]) -> "Processors":
        return Processors(self, params, prompt, output)

    def make(self) -> list[Any]:
        """The slot's state, and then the processors that read it."""
        model = self.config.model_config
        state = SimpleNamespace(
            device=self.device,
            max_num_reqs=1,
            vocab_size=model.get_vocab_size(),
            all_token_ids=Buffer(self.device, 1, model.max_model_len),
            **{name: Buffer(self.device, 1) for name in ("prompt_len", "prefill_len", "total_len")},
        )
        is_pooling = model.runner_type == "pooling"
        return [
            state,
            *build_custom_logits_processors(self.config, state, is_pooling, self.classes),
        ]


class Processors(custom.Processors):
    follow_temperature = False

    def __init__(
        self, pool: Pool, params: SamplingParams, prompt: list[int], output: list[int]
    ) -> None:
        self.pool, self.prompt, self.output, self.instances = pool, prompt, output, pool.take()
        self.state, *processors = self.instances
        self.state.prompt_len.write([len(prompt)])
        self.state.prefill_len.write([len(self._commit())])
        self.active = [it for it in processors if it.add_request(0, params)]
        for processor in processors:
            processor.apply_staged_writes()

    def before_penalties(self, row: torch.Tensor) -> None:
        pass

    def after_penalties(self, row: torch.Tensor) -> None:
        if self.active:
            context = self._context(self._commit())
            for processor in self.active:
                row.copy_(processor.apply(row, context))

    def release(self) -> None:
        self.pool.idle.append(self.instances)

    def _commit(self) -> list[int]:
        tokens = self.prompt + self.output
        self.state.all_token_ids.write(tokens)
        self.state.total_len.write([len(tokens)])
        return tokens

    def _context(self, tokens: list[int]) -> LogitsContext:
        first, device = np.zeros(1, np.int32), self.pool.device
        return LogitsContext(
            expanded_idx_mapping=upload(first, device),
            idx_mapping=upload(first, device),
            idx_mapping_np=first,
            expanded_local_pos=upload(first, device),
            input_ids=upload(first + tokens[-1], device),
            pos=upload(np.array([len(tokens) - 1]), device),
            seq_lens_upper_bound_np=first + len(tokens),
        )


class SlotProcessors(HasSampler):
    def __init__(self, vllm_config: Config, *args: Any, **kwargs: Any) -> None:
        super().__init__(vllm_config, *args, **kwargs)
        # Installed plugins count too, so one set is made to see. A bad one then stops the start.
        classes = vllm_config.model_config.logits_processors or ()
        self._slot_pool = Pool([*classes], vllm_config, torch.device(self.device))
        self._slot_pool.idle.append(self._slot_pool.make())

    def _custom_processors(self) -> Pool | None:
        [[_state, *processors]] = self._slot_pool.idle
        return self._slot_pool if processors else None

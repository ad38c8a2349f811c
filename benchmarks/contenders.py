"""Ways to sample one step of a batch: forge's, vLLM's fall-back, and vLLM's Triton kernels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from transforms.hpu.features.sampling.runtime.draws import Method
from transforms.hpu.features.sampling.runtime.requests import Options
from transforms.hpu.features.sampling.runtime.steps import StepSampler
from transforms.hpu.runtime.plugin.step import NewRequest, Step


@dataclass(frozen=True)
class Params:
    """The part of vLLM's `SamplingParams` that reaches a sampler."""

    temperature: float = 0.0
    top_k: int = 0
    top_p: float = 1.0
    min_p: float = 0.0
    seed: int | None = None
    repetition_penalty: float = 1.0
    frequency_penalty: float = 0.0
    presence_penalty: float = 0.0
    allowed_token_ids: list[int] | None = None
    logit_bias: dict[int, float] | None = None
    min_tokens: int = 0
    all_stop_token_ids: set[int] = field(default_factory=set)
    bad_words_token_ids: list[list[int]] | None = None
    thinking_token_budget: int | None = None
    structured_outputs: object = None
    logprobs: int | None = None
    logprob_token_ids: list[int] | None = None


@dataclass(frozen=True)
class Request:
    sampling_params: Params
    prompt_token_ids: list[int] = field(default_factory=lambda: [0])
    output_token_ids: list[int] = field(default_factory=list)


class Forged:
    """Makes the calls that the forged runner makes in a step, on a runner with no model."""

    def __init__(
        self,
        requests: Sequence[Request],
        vocab_size: int,
        device: torch.device,
        fast_draws: Sequence[Method],
        backend: Any = None,
    ) -> None:
        ids = [str(row) for row in range(len(requests))]
        prompts = np.array([len(it.prompt_token_ids) for it in requests], np.int32)
        outputs = np.array([len(it.output_token_ids) for it in requests], np.int32)
        self.batch: Any = SimpleNamespace(
            req_ids=ids,
            req_id_to_index={id: row for row, id in enumerate(ids)},
            num_prompt_tokens=prompts,
            num_computed_tokens_cpu=prompts + outputs - 1,
        )
        options = Options(device, vocab_size, len(ids), backend=backend, fast_methods=fast_draws)
        self.requests: Any = dict(zip(ids, requests, strict=True))
        self.sampling = StepSampler(options, self.requests)
        self.step = Step(num_scheduled_tokens=dict.fromkeys(ids, 1))

    def renew(self, row: int) -> None:
        """The request of this row finishes, and another like it arrives."""
        request = NewRequest(self.batch.req_ids[row], [], [], None, None, (), 0, None)
        self.step.scheduled_new_reqs.append(request)

    def __call__(self, logits: torch.Tensor) -> Any:
        self.sampling.forget(self.step)
        self.step.scheduled_new_reqs.clear()
        self.sampling.begin(self.step, {})
        tokens = self.sampling.sample(logits, self.batch.req_ids.copy(), self.batch)
        return SimpleNamespace(sampled_token_ids=tokens)


class Upstream:
    """vLLM's `Sampler`, with metadata that is already on the device."""

    def __init__(
        self,
        requests: Sequence[Request],
        vocab_size: int,
        device: torch.device,
        logprobs_mode: str = "raw_logprobs",
    ) -> None:
        from vllm.v1.sample import logits_processor as processors
        from vllm.v1.sample.metadata import SamplingMetadata
        from vllm.v1.sample.sampler import Sampler

        self.requests, self.sampler = requests, Sampler(logprobs_mode)
        params = [request.sampling_params for request in requests]

        def column(name: str) -> torch.Tensor:
            return torch.tensor([float(getattr(it, name)) for it in params], device=device)

        config = SimpleNamespace(scheduler_config=SimpleNamespace(max_num_seqs=len(params)))
        self.processors = [
            it(config, device, False) for it in processors.BUILTIN_LOGITS_PROCESSORS[:3]
        ]
        self._add(range(len(params)))
        longest = max(len(it.prompt_token_ids) for it in requests)
        prompts = [[*it.prompt_token_ids, *[vocab_size] * longest][:longest] for it in requests]
        self.mask = None
        if any(it.allowed_token_ids for it in params):
            self.mask = torch.zeros(len(params), vocab_size, dtype=torch.bool, device=device)
            for row in range(len(params)):
                self._write_mask(row)
        top_k = torch.tensor([it.top_k or vocab_size for it in params], dtype=torch.int32)
        self.metadata = SamplingMetadata(
            temperature=column("temperature"),
            all_greedy=not any(it.temperature for it in params),
            all_random=all(it.temperature for it in params),
            top_p=column("top_p") if any(it.top_p < 1 for it in params) else None,
            top_k=top_k.to(device) if any(it.top_k for it in params) else None,
            generators={},
            max_num_logprobs=max((it.logprobs for it in params if it.logprobs), default=None),
            no_penalties=all(
                (it.repetition_penalty, it.frequency_penalty, it.presence_penalty) == (1, 0, 0)
                for it in params
            ),
            prompt_token_ids=torch.tensor(prompts, device=device),
            frequency_penalties=column("frequency_penalty"),
            presence_penalties=column("presence_penalty"),
            repetition_penalties=column("repetition_penalty"),
            output_token_ids=[it.output_token_ids for it in requests],
            allowed_token_ids_mask=self.mask,
            bad_words_token_ids={
                row: it.bad_words_token_ids
                for row, it in enumerate(params)
                if it.bad_words_token_ids
            },
            logitsprocs=processors.LogitsProcessors(self.processors),
        )

    def renew(self, row: int) -> None:
        self._add([row])
        self._write_mask(row)

    def __call__(self, logits: torch.Tensor) -> Any:
        for processor in self.processors:
            processor.update_state(None)
        return self.sampler(logits, self.metadata)

    def _add(self, rows: Sequence[int]) -> None:
        from vllm.v1.sample.logits_processor import BatchUpdate

        requests = [(row, self.requests[row]) for row in rows]
        added = [(row, *vars(request).values()) for row, request in requests]
        for processor in self.processors:
            processor.update_state(BatchUpdate(len(self.requests), (), added, ()))

    def _write_mask(self, row: int) -> None:
        allowed = self.requests[row].sampling_params.allowed_token_ids
        if allowed and self.mask is not None:
            mask = torch.ones(self.mask.shape[1], dtype=torch.bool)
            mask[allowed] = False
            self.mask[row].copy_(mask, non_blocking=True)


class WithTriton(Upstream):
    """The same with Triton's top-k and top-p. vLLM takes it from 8 rows on."""

    def __call__(self, logits: torch.Tensor) -> Any:
        from vllm.v1.sample.ops import topk_topp_sampler

        topk_topp_sampler.HAS_TRITON = True
        try:
            return super().__call__(logits)
        finally:
            topk_topp_sampler.HAS_TRITON = False


class TritonBias:
    """Triton's bias kernel, then the best token. Its tables are never written again."""

    def __init__(
        self, requests: Sequence[Request], launch: Callable[..., None], device: torch.device
    ) -> None:
        def table(rows: list[Any], width: int, dtype: torch.dtype = torch.int32) -> torch.Tensor:
            return torch.tensor([[*row, *[0] * width][:width] for row in rows], dtype=dtype)

        def counts(rows: list[Any]) -> torch.Tensor:
            return torch.tensor([len(row) for row in rows], dtype=torch.int32)

        params = [request.sampling_params for request in requests]
        allowed = [it.allowed_token_ids or () for it in params]
        biases = [it.logit_bias or {} for it in params]
        stops = [it.all_stop_token_ids if it.min_tokens else () for it in params]
        prompts = counts([it.prompt_token_ids for it in requests])
        arguments = (
            torch.arange(len(params), dtype=torch.int32),
            prompts + counts([it.output_token_ids for it in requests]) - 1,
            *(counts(allowed), table(allowed, 1024)),
            *(counts(biases), table(biases, 1024)),
            table([it.values() for it in biases], 1024, torch.float32),
            prompts + torch.tensor([it.min_tokens for it in params], dtype=torch.int32),
            *(counts(stops), table(stops, 128)),
        )
        self.launch, self.arguments = launch, [it.to(device) for it in arguments]

    def renew(self, row: int) -> None:
        pass

    def __call__(self, logits: torch.Tensor) -> Any:
        logits = logits.float()
        self.launch(logits, *self.arguments)
        return SimpleNamespace(sampled_token_ids=logits.argmax(1)[:, None])

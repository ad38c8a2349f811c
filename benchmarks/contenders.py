"""Ways to sample one step of a batch: forge's, and vLLM's with and without Triton."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from transforms.hpu.features.sampling.runtime.draws import Method
from transforms.hpu.features.sampling.runtime.settings import Options
from transforms.hpu.features.sampling.runtime.steps import StepSampler
from transforms.hpu.runtime.plugin.step import NewRequest, Step
from transforms.hpu.runtime.sampling.shapes import upload

# By a request's name for it, vLLM's name for the column of all requests.
_PENALTIES = {f"{it}_penalty": f"{it}_penalties" for it in ("frequency", "presence", "repetition")}
_COLUMNS = {name: name for name in ("temperature", "top_p", "top_k")} | _PENALTIES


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

    def __call__(self, logits: torch.Tensor) -> torch.Tensor:
        self.sampling.forget(self.step)
        self.step.scheduled_new_reqs.clear()
        self.sampling.begin(self.step, {})
        return self.sampling.sample(logits, self.batch.req_ids.copy(), self.batch)


class Upstream:
    """vLLM's `Sampler`. Its settings go to the device when a request arrives, as in its runner."""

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

        self.requests, self.sampler, self.device = requests, Sampler(logprobs_mode), device
        self.vocab_size, self.update = vocab_size, processors.BatchUpdate
        params = [request.sampling_params for request in requests]
        config = SimpleNamespace(scheduler_config=SimpleNamespace(max_num_seqs=len(params)))
        self.processors = [
            it(config, device, False) for it in processors.BUILTIN_LOGITS_PROCESSORS[:3]
        ]
        unset = Params()
        self.columns = {
            name: np.zeros(len(params), np.int32 if name == "top_k" else np.float32)
            for name in _COLUMNS
        }
        self.on_host = {name: torch.from_numpy(it) for name, it in self.columns.items()}
        self.on_device = {name: it.to(device, copy=True) for name, it in self.on_host.items()}
        self.used = [
            name
            for name in _COLUMNS
            if any(getattr(it, name) != getattr(unset, name) for it in params)
        ]
        self.prompts = self.mask = None
        self.generators: dict[int, torch.Generator] = {}
        if has_penalties := not {*self.used}.isdisjoint(_PENALTIES):
            self.used = [*{*self.used, *_PENALTIES}]
            longest = max(len(it.prompt_token_ids) for it in requests)
            self.prompts = np.zeros((len(params), longest), np.int64)
        if any(it.allowed_token_ids for it in params):
            self.mask = torch.zeros(len(params), vocab_size, dtype=torch.bool, device=device)
        self.with_columns = partial(
            SamplingMetadata,
            **dict.fromkeys([*_COLUMNS.values(), "prompt_token_ids"]),
            all_greedy=not any(it.temperature for it in params),
            all_random=all(it.temperature for it in params),
            generators=self.generators,
            max_num_logprobs=max((it.logprobs for it in params if it.logprobs), default=None),
            no_penalties=not has_penalties,
            output_token_ids=[it.output_token_ids for it in requests],
            allowed_token_ids_mask=self.mask,
            bad_words_token_ids={
                row: it.bad_words_token_ids
                for row, it in enumerate(params)
                if it.bad_words_token_ids
            },
            logitsprocs=processors.LogitsProcessors(self.processors),
        )
        self._add(range(len(params)))

    def renew(self, row: int) -> None:
        self._add([row])

    def output(self, logits: torch.Tensor) -> Any:
        for processor in self.processors:
            processor.update_state(None)
        return self.sampler(logits, self.metadata)

    def __call__(self, logits: torch.Tensor) -> torch.Tensor:
        tokens: torch.Tensor = self.output(logits).sampled_token_ids
        return tokens

    def _add(self, rows: Sequence[int]) -> None:
        for row in rows:
            self._write(row, self.requests[row])
        added = [(row, *vars(self.requests[row]).values()) for row in rows]
        update = self.update(len(self.requests), (), added, ())
        for processor in self.processors:
            processor.update_state(update)
        count = len(self.requests)
        for name in self.used:
            self.on_device[name][:count].copy_(self.on_host[name][:count], non_blocking=True)
        sent = {_COLUMNS[name]: self.on_device[name][:count] for name in {*self.used, *_PENALTIES}}
        if self.prompts is not None:
            sent["prompt_token_ids"] = upload(self.prompts, self.device)
        self.metadata = self.with_columns(**sent)

    def _write(self, row: int, request: Request) -> None:
        params, prompt = request.sampling_params, request.prompt_token_ids
        for name, column in self.columns.items():
            column[row] = getattr(params, name)
        self.columns["top_k"][row] = params.top_k or self.vocab_size
        if params.seed is not None:
            self.generators[row] = torch.Generator(self.device).manual_seed(params.seed)
        if self.prompts is not None:
            self.prompts[row, : len(prompt)], self.prompts[row, len(prompt) :] = (
                prompt,
                self.vocab_size,
            )
        if params.allowed_token_ids and self.mask is not None:
            mask = torch.ones(self.vocab_size, dtype=torch.bool)
            mask[params.allowed_token_ids] = False
            self.mask[row].copy_(mask, non_blocking=True)


class WithTriton(Upstream):
    """The same with Triton's top-k and top-p. vLLM takes it from 8 rows on."""

    def __call__(self, logits: torch.Tensor) -> torch.Tensor:
        from vllm.v1.sample.ops import topk_topp_sampler

        topk_topp_sampler.HAS_TRITON = True
        try:
            return super().__call__(logits)
        finally:
            topk_topp_sampler.HAS_TRITON = False

"""A small worker, one request to a forward pass. The scheduler, loader and model are vLLM's."""

import dataclasses
from typing import Any

import torch
from vllm.config import set_current_vllm_config
from vllm.distributed import ensure_model_parallel_initialized, init_distributed_environment
from vllm.forward_context import set_forward_context
from vllm.model_executor.model_loader import get_model
from vllm.v1.outputs import ModelRunnerOutput
from vllm.v1.worker import worker_base

from .habana import MEMORY_BYTES
from .sampling import Request, sample


class Worker(worker_base.WorkerBase):  # type: ignore[misc]
    def init_device(self) -> None:
        if self.parallel_config.world_size != 1:
            raise ValueError("the simulator's own worker runs on one device only")
        self.requests: dict[str, Request] = {}
        with set_current_vllm_config(self.vllm_config):
            init_distributed_environment(1, 0, self.distributed_init_method, 0, "gloo")
            ensure_model_parallel_initialized(1, 1)

    def load_model(self, **kwargs: object) -> None:
        with set_current_vllm_config(self.vllm_config):
            self.model = get_model(vllm_config=self.vllm_config)

    def get_model(self) -> Any:
        return self.model

    def get_supported_tasks(self) -> tuple[str, ...]:
        return ("generate",)

    def get_kv_cache_spec(self) -> dict[str, Any]:
        return {name: layer.get_kv_cache_spec(self.vllm_config) for name, layer in self._layers()}

    def get_kv_cache_layer_configs(self) -> dict[str, Any]:
        return {name: layer.get_kv_cache_config(self.vllm_config) for name, layer in self._layers()}

    def determine_available_memory(self) -> int:
        return MEMORY_BYTES

    def initialize_from_config(self, kv_cache_config: object) -> None:
        """Requests keep their own keys and values."""

    def initialize_cache(self, num_gpu_blocks: int, num_cpu_blocks: int) -> None:
        """Older releases call this too."""

    def compile_or_warm_up_model(self) -> Any:
        times = getattr(worker_base, "CompilationTimes", None)
        return times(0.0, 0.0) if times else 0.0

    @torch.inference_mode()
    def execute_model(self, scheduled: Any) -> Any:
        self._update_requests(scheduled)
        ids = list(scheduled.num_scheduled_tokens)
        if not ids:
            return _output([], [], None)
        requests = [self.requests[id] for id in ids]
        logits = torch.cat([*map(self._forward, requests, scheduled.num_scheduled_tokens.values())])
        tokens, logprobs = sample(requests, logits)
        sampled = []
        for request, token in zip(requests, tokens, strict=True):
            still_in_prompt = request.history.length < len(request.tokens)
            sampled.append([] if still_in_prompt else [token])
            request.tokens += sampled[-1]
        self.output = _output(ids, sampled, logprobs)
        return None

    def sample_tokens(self, grammar_output: object) -> Any:
        return self.output

    def _layers(self) -> Any:
        return self.compilation_config.static_forward_context.items()

    def _update_requests(self, scheduled: Any) -> None:
        for id in scheduled.finished_req_ids:
            self.requests.pop(id, None)
        for new in scheduled.scheduled_new_reqs:
            tokens = getattr(new, "prefill_token_ids", None) or new.prompt_token_ids
            request = Request(list(tokens), len(new.prompt_token_ids), new.sampling_params)
            self.requests[new.req_id] = request
        known = scheduled.scheduled_cached_reqs
        for id, computed in zip(known.req_ids, known.num_computed_tokens, strict=True):
            self.requests[id].history.length = computed

    def _forward(self, request: Request, count: int) -> torch.Tensor:
        start, end = request.history.length, request.history.length + count
        with set_forward_context(request.history, self.vllm_config):
            hidden = self.model(
                input_ids=torch.tensor(request.tokens[start:end], device="hpu"),
                positions=torch.arange(start, end, device="hpu"),
            )
        request.history.length = end
        logits: torch.Tensor = self.model.compute_logits(hidden[-1:])
        return logits.float()


def _output(ids: list[str], tokens: list[list[int]], logprobs: object) -> Any:
    fields = {"req_ids": ids, "sampled_token_ids": tokens, "logprobs": logprobs}
    if any(field.name == "req_id_to_index" for field in dataclasses.fields(ModelRunnerOutput)):
        fields["req_id_to_index"] = {id: index for index, id in enumerate(ids)}
    return ModelRunnerOutput(**fields)

"""A step of the runner for a pooling model."""

import dataclasses

import habana_frameworks.torch as htorch
import numpy as np
import torch
from vllm.v1.outputs import ModelRunnerOutput
from vllm.v1.pool.metadata import PoolingMetadata

from ....porting.runtime.answers import for_vllm
from ....runtime.plugin.requests import RequestState
from ....runtime.plugin.runner import Runner
from ....runtime.plugin.step import Answer, Step
from .passes import Chunk, forward


class Pooling(Runner):
    def _pooling_step(self, step: Step) -> ModelRunnerOutput:
        ids, scheduled = list(self.input_batch.req_ids), step.num_scheduled_tokens
        pooled = [self._pool_chunk(self.requests[id], scheduled[id]) for id in ids]
        htorch.core.mark_step()
        outputs = [None if output is None else output.cpu() for output in pooled]
        return for_vllm(Answer(ids, {id: at for at, id in enumerate(ids)}, pooler_output=outputs))

    def _pool_chunk(self, request: RequestState, count: int) -> torch.Tensor | None:
        """The request's output, or None while a part of its prompt is still to come."""
        length, start = len(request.prompt_token_ids), request.num_computed_tokens
        end = start + count
        # The scheduler keeps a running request's last position for a sampled token, even where
        # none is sampled. The last token of a prompt of full length would never be scheduled.
        if end + 1 == length == self.max_model_len:
            end = length
        if start == 0:  # a preempted request starts again
            request.pooling_states.clean()
        chunk = Chunk(
            request.prompt_token_ids[start:end],
            range(start, end),
            request.block_ids[0] if request.block_ids else [],
            (request.pooling_params.extra_kwargs or {}).get("compressed_token_type_ids"),
        )
        hidden = forward(self, chunk)
        metadata = _metadata(request, hidden, end)
        [output] = self.model.pooler(hidden_states=hidden, pooling_metadata=metadata)
        return output if end == length else None


class WholePrompts(Runner):
    """For a plugin that reads the wrong blocks for a later chunk with contiguous attention."""

    def load_model(self) -> None:
        is_chunked = self.vllm_config.scheduler_config.enable_chunked_prefill
        if self.is_pooling_model and self.use_contiguous_pa and is_chunked:
            raise ValueError(
                "This plugin cannot pool chunked prompts with contiguous paged attention. "
                "Set VLLM_CONTIGUOUS_PA=false, or pass --no-enable-chunked-prefill."
            )
        super().load_model()


def _metadata(request: RequestState, hidden: torch.Tensor, end: int) -> PoolingMetadata:
    params = request.pooling_params
    prompt = torch.tensor([request.prompt_token_ids], device="cpu")
    values = {
        "prompt_lens": torch.tensor([prompt.shape[1]], device="cpu"),
        "prompt_token_ids": prompt.to(hidden.device) if params.requires_token_ids else None,
        "prompt_token_ids_cpu": prompt,  # which older releases lack
        "pooling_params": [params],
        "pooling_states": [request.pooling_states],
    }
    names = [field.name for field in dataclasses.fields(PoolingMetadata)]
    metadata = PoolingMetadata(**{name: values[name] for name in names if name in values})
    count, seen = np.array([len(hidden)], dtype=np.int32), torch.tensor([end], device="cpu")
    metadata.build_pooling_cursor(count, seen, device=hidden.device)
    return metadata

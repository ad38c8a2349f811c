"""prompt_logprobs for Intel's model runner, gathered chunk by chunk on the request itself."""

from typing import Any

import numpy as np
import torch

from .logprobs import Report, Scores
from .plugin_sampler import sampler_of
from .requests import count_of
from .shapes import Array, guarded, padded, upload

# Positions are scored this many at a time, so that there is one shape and little memory.
PIECE = 128


def score(
    runner: Any, scheduler_output: Any, request_ids: list[str], hidden_states: torch.Tensor
) -> dict[str, Any]:
    """Score one batch of prefills; vLLM's `LogprobsTensors` for the prompts that it finishes."""
    from vllm.v1.outputs import LogprobsTensors

    finished, offset = {}, 0
    for id in request_ids:
        request, scheduled = runner.requests[id], scheduler_output.num_scheduled_tokens[id]
        # A request that has an output is computed again after a preemption, and was answered.
        if request.sampling_params.prompt_logprobs is not None and not request.output_token_ids:
            start, prompt = request.num_computed_tokens, np.array(request.prompt_token_ids)
            scores = _scores_of(request, runner.input_batch.vocab_size)
            targets = prompt[start + 1 : start + 1 + scheduled]
            for at in range(0, len(targets), PIECE):
                tokens = targets[at : at + PIECE]
                piece = _score(runner, request, hidden_states, offset + at, tokens)
                for whole, part in zip(scores, piece, strict=True):
                    whole[start + at : start + at + len(tokens)] = part[: len(tokens)]
            if start + scheduled >= len(prompt):
                finished[id] = LogprobsTensors(*map(_as_tensor, scores))
                del request._forge_prompt_scores
        # Merged prompts lie end to end. Otherwise each has a padded row.
        offset += scheduled if runner.use_merged_prefill else hidden_states.shape[-2]
    return finished


def _as_tensor(array: Array) -> torch.Tensor:
    """NumPy gives an empty array strides that vLLM cannot send to another process."""
    return torch.from_numpy(array).clone(memory_format=torch.contiguous_format)


def _scores_of(request: Any, vocab_size: int) -> Scores:
    if not hasattr(request, "_forge_prompt_scores"):
        length = len(request.prompt_token_ids) - 1
        shape = length, 1 + count_of(request.sampling_params.prompt_logprobs, vocab_size)
        request._forge_prompt_scores = Scores(
            np.zeros(shape, np.int32), np.zeros(shape, np.float32), np.zeros(length, np.int32)
        )
    return request._forge_prompt_scores  # type: ignore[no-any-return]


def _score(
    runner: Any, request: Any, hidden_states: torch.Tensor, first: int, tokens: Array
) -> Scores:
    sampler = sampler_of(runner)
    device, backend = sampler.options.device, sampler.options.backend
    rows = upload(padded(first + np.arange(len(tokens)), PIECE), device)
    if runner.lora_config:
        _select_adapter(runner, request, rows[:, None])
    hidden_states = hidden_states.view(-1, hidden_states.shape[-1]).index_select(0, rows)
    scores = sampler.scores(guarded(runner.model.compute_logits)(hidden_states))
    count = request._forge_prompt_scores.ids.shape[1] - 1
    return Report(scores, upload(padded(tokens, PIECE), device), count, {}, backend).read()


def _select_adapter(runner: Any, request: Any, rows: torch.Tensor) -> None:
    from vllm_gaudi.extension.ops import LoraMask

    adapter = request.lora_request.lora_int_id if request.lora_request else 0
    LoraMask.setLoraMask(runner.create_lora_mask(rows, [adapter] * len(rows), False)[1])

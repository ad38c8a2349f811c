"""A step of Intel's model runner for a pooling model: an embedder, a classifier or a reranker.

A decoder's prompt may come in chunks, or begin in the prefix cache. So each forward pass takes
only the scheduled tokens of its request, and finds the earlier ones in the request's blocks.
"""

import dataclasses
import math
from types import SimpleNamespace
from typing import Any

import habana_frameworks.torch as htorch
import numpy as np
import torch
from vllm.forward_context import set_forward_context
from vllm.v1.outputs import ModelRunnerOutput
from vllm.v1.pool.metadata import PoolingMetadata
from vllm_gaudi.v1.attention.backends.hpu_attn import HPUAttentionMetadataV1

# Slots and blocks of padding, as in the runner's own prefills: the cache ends in a spare block.
_PADDING = -1


def step(runner: Any, scheduler_output: Any) -> Any:
    names = list(runner.input_batch.req_ids)
    scheduled = scheduler_output.num_scheduled_tokens
    pooled = [_pool(runner, runner.requests[name], scheduled[name]) for name in names]
    htorch.core.mark_step()
    # In later releases, the order of the ids is the index.
    index = {"req_id_to_index": {name: at for at, name in enumerate(names)}}
    return ModelRunnerOutput(
        req_ids=names,
        **(index if index.keys() <= ModelRunnerOutput.__dataclass_fields__.keys() else {}),
        sampled_token_ids=[],
        logprobs=None,
        prompt_logprobs_dict={},
        pooler_output=[None if output is None else output.cpu() for output in pooled],
    )


@torch.inference_mode()
def run_one_token(runner: Any) -> None:
    params = SimpleNamespace(extra_kwargs=None)
    request = SimpleNamespace(prompt_token_ids=[0], pooling_params=params, block_ids=())
    _forward(runner, request, range(1))


def expect_whole_prompts(runner: Any) -> None:
    """For a plugin that reads the wrong blocks for a later chunk with contiguous attention."""
    if runner.use_contiguous_pa and runner.scheduler_config.enable_chunked_prefill:
        raise ValueError(
            "This plugin cannot pool chunked prompts with contiguous paged attention. "
            "Set VLLM_CONTIGUOUS_PA=false, or pass --no-enable-chunked-prefill."
        )


def _pool(runner: Any, request: Any, count: int) -> Any:
    """The request's output, or None while a part of its prompt is still to come."""
    length, start = len(request.prompt_token_ids), request.num_computed_tokens
    end = start + count
    # The scheduler keeps a running request's last position for a sampled token, even where none
    # is sampled. The last token of a prompt of full length would never be scheduled.
    if end + 1 == length == runner.max_model_len:
        end = length
    if start == 0:  # a preempted request starts again
        request.pooling_states.clean()
    hidden = _forward(runner, request, range(start, end))
    [output] = runner.model.pooler(
        hidden_states=hidden, pooling_metadata=_pooling_metadata(request, hidden, end)
    )
    return output if end == length else None


def _forward(runner: Any, request: Any, positions: range) -> torch.Tensor:
    past_blocks = math.ceil(positions.start / runner.block_size)
    _, width, most_blocks = runner._get_prompt_bucketing_fn()([len(positions)], [past_blocks])
    width = max(width, len(positions))
    tokens = request.prompt_token_ids[positions.start : positions.stop]
    inputs = {"positions": _padded(runner, list(positions), width, 0)}
    second_text = (request.pooling_params.extra_kwargs or {}).get("compressed_token_type_ids")
    if second_text is not None:
        types = [int(position >= second_text) for position in positions]
        inputs["token_type_ids"] = _padded(runner, types, width, 0, torch.int32)
        tokens = _with_types(tokens, types)
    inputs["input_ids"] = _padded(runner, tokens, width, 0)
    most_blocks = max(most_blocks, past_blocks) if past_blocks else 0
    metadata = _attention_metadata(runner, request, positions, width, most_blocks)
    htorch.core.mark_step()
    with set_forward_context(metadata, runner.vllm_config):
        hidden: torch.Tensor = runner.model.forward(**inputs)
    htorch.core.mark_step()
    return hidden.view(-1, hidden.shape[-1])[: len(positions)]


def _with_types(tokens: list[int], types: list[int]) -> list[int]:
    """BERT reads a token's type from a high bit of its id, which the plugin sets on the host."""
    from vllm.model_executor.models.bert import TOKEN_TYPE_SHIFT

    return [token | kind << TOKEN_TYPE_SHIFT for token, kind in zip(tokens, types, strict=True)]


def _attention_metadata(
    runner: Any, request: Any, positions: range, width: int, most_blocks: int
) -> Any:
    from vllm_gaudi.v1.worker.hpu_model_runner import trim_attn_metadata

    size, blocks = runner.block_size, request.block_ids[0] if request.block_ids else []
    slots = [blocks[p // size] * size + p % size for p in positions if p // size < len(blocks)]
    past = blocks[: math.ceil(positions.start / size)]
    is_plain = runner.prefill_use_fusedsdpa and runner.is_causal and not past
    shape = positions, width, most_blocks * size
    metadata = HPUAttentionMetadataV1.make_prefill_metadata(
        seq_lens_tensor=_padded(runner, [len(positions)], 1, 0, torch.int32),
        context_lens_tensor=_padded(runner, [positions.start], 1, 0, torch.int32),
        slot_mapping=_padded(runner, slots, width, _PADDING),
        block_list=_padded(runner, past, most_blocks, _PADDING, torch.int32) if past else None,
        attn_bias=None if is_plain else _bias(runner, *shape),
        block_size=size,
    )
    # The plugin's layers with a sliding window ignore the other bias.
    if window := _sliding_window(runner):
        metadata.window_attn_bias = _bias(runner, *shape, window)
    return trim_attn_metadata(metadata)


def _sliding_window(runner: Any) -> int | None:
    layers = runner.vllm_config.compilation_config.static_forward_context.values()
    return next(filter(None, (getattr(layer, "sliding_window", None) for layer in layers)), None)


def _bias(
    runner: Any, positions: range, width: int, past_width: int, window: int | None = None
) -> torch.Tensor:
    """A row for each query; a column for each slot of the past blocks, then for each query."""
    past = [*range(positions.start), *[_PADDING] * (past_width - positions.start)]
    keys = _padded(runner, [*past, *positions], past_width + width, _PADDING, torch.int32)[None, :]
    # A query of padding repeats the last one: a row that hides every key would give NaN.
    queries = _padded(runner, list(positions), width, positions[-1], torch.int32)[:, None]
    hidden = (keys < 0).expand(width, -1)
    if runner.is_causal:
        hidden = hidden.logical_or(keys > queries)
    if window:
        hidden = hidden.logical_or((queries - keys).abs() >= window)
    bias = torch.zeros(hidden.shape, dtype=runner.dtype, device=runner.device)
    return bias.masked_fill_(hidden, -math.inf)[None, None]


def _pooling_metadata(request: Any, hidden: torch.Tensor, end: int) -> Any:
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


def _padded(
    runner: Any, values: list[int], length: int, padding: int, dtype: torch.dtype = torch.int64
) -> torch.Tensor:
    values = values + [padding] * (length - len(values))
    return torch.tensor(values, dtype=dtype, device="cpu").to(runner.device, non_blocking=True)

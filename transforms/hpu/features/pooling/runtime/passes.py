"""A forward pass of a pooling model: an embedder, a classifier or a reranker.

A decoder's prompt may come in chunks, or begin in the prefix cache. So each pass takes only the
scheduled tokens of its request, and finds the earlier ones in the request's blocks.
"""

import math
from typing import NamedTuple

import habana_frameworks.torch as htorch
import torch
from vllm.forward_context import set_forward_context
from vllm_gaudi.v1.attention.backends.hpu_attn import HPUAttentionMetadataV1

from ....runtime.plugin.runner import Runner

# Slots and blocks of padding, as in the runner's own prefills: the cache ends in a spare block.
_PADDING = -1


class Chunk(NamedTuple):
    tokens: list[int]
    positions: range
    blocks: list[int]
    second_text: int | None = None
    """The position at which a reranker's second text begins."""


@torch.inference_mode()
def run_one_token(runner: Runner) -> None:
    forward(runner, Chunk([0], range(1), []))


def forward(runner: Runner, chunk: Chunk) -> torch.Tensor:
    """The chunk's hidden states."""
    tokens, positions = chunk.tokens, chunk.positions
    past_blocks = math.ceil(positions.start / runner.block_size)
    _, width, most_blocks = runner._get_prompt_bucketing_fn()([len(positions)], [past_blocks])
    width = max(width, len(positions))
    inputs = {"positions": _padded(runner, list(positions), width, 0)}
    if chunk.second_text is not None:
        types = [int(position >= chunk.second_text) for position in positions]
        inputs["token_type_ids"] = _padded(runner, types, width, 0, torch.int32)
        tokens = _with_types(tokens, types)
    inputs["input_ids"] = _padded(runner, tokens, width, 0)
    most_blocks = max(most_blocks, past_blocks) if past_blocks else 0
    metadata = _attention_metadata(runner, chunk, width, most_blocks)
    htorch.core.mark_step()
    with set_forward_context(metadata, runner.vllm_config):
        hidden: torch.Tensor = runner.model.forward(**inputs)
    htorch.core.mark_step()
    return hidden.view(-1, hidden.shape[-1])[: len(positions)]


def _with_types(tokens: list[int], types: list[int]) -> list[int]:
    """BERT reads a token's type from a high bit of its id, which the plugin sets on the host."""
    from vllm.model_executor.models.bert import TOKEN_TYPE_SHIFT

    return [token | kind << TOKEN_TYPE_SHIFT for token, kind in zip(tokens, types, strict=True)]


def _attention_metadata(runner: Runner, chunk: Chunk, width: int, most_blocks: int) -> object:
    from vllm_gaudi.v1.worker.hpu_model_runner import trim_attn_metadata

    size, blocks, positions = runner.block_size, chunk.blocks, chunk.positions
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


def _sliding_window(runner: Runner) -> int | None:
    layers = runner.vllm_config.compilation_config.static_forward_context.values()
    return next(filter(None, (getattr(layer, "sliding_window", None) for layer in layers)), None)


def _bias(
    runner: Runner, positions: range, width: int, past_width: int, window: int | None = None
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


def _padded(
    runner: Runner, values: list[int], length: int, padding: int, dtype: torch.dtype = torch.int64
) -> torch.Tensor:
    values = values + [padding] * (length - len(values))
    return torch.tensor(values, dtype=dtype, device="cpu").to(runner.device, non_blocking=True)

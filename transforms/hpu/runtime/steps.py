"""What Intel's model runner feeds to the model in a step."""

from collections.abc import Sequence
from typing import Any

import torch


def upload_known_tokens(runner: Any, num_decodes: int) -> None:
    """Under async scheduling the device knows only the last tokens of the step before."""
    on_device = runner.input_batch.prev_req_id_to_index or {}
    if not on_device.keys() >= set(runner.input_batch.req_ids[:num_decodes]):
        # A copy of its own, since the next step may write to the buffer before this one is read.
        runner.input_ids_hpu.copy_(runner.input_ids_cpu.clone(), non_blocking=True)


def write_drafts(runner: Any, scheduler_output: Any) -> None:
    """The runner writes them only for the requests that were in the step before."""
    batch = runner.input_batch
    for id, drafts in scheduler_output.scheduled_spec_decode_tokens.items():
        row = batch.req_id_to_index[id]
        start = batch.num_tokens_no_spec[row]
        batch.token_ids_cpu[row, start : start + len(drafts)] = drafts


def blocks_seen(
    blocks: torch.Tensor, computed: int, scheduled: int, rows: int, block_size: int
) -> list[list[int]]:
    """For each of a request's rows, the blocks up to its own token. Drafts may start a new one."""
    ends = (computed + ahead if ahead < scheduled else 0 for ahead in range(rows))
    return [blocks[: end // block_size + 1].tolist() for end in ends]


def divert_padding(blocks: torch.Tensor, scheduled: Sequence[int], pad_block: int) -> None:
    """A request with fewer drafts than another is padded, and those tokens must not be stored."""
    if blocks.shape[1] > 1:
        blocks[torch.arange(blocks.shape[1]) >= torch.tensor(scheduled)[:, None]] = pad_block


def share_blocks(vllm_config: Any) -> None:
    """Contiguous paged attention gives a block to one row, but drafts make several rows of one."""
    from vllm_gaudi.extension.runtime import get_config

    if vllm_config.speculative_config:
        if get_config().VLLM_CONTIGUOUS_PA:
            raise ValueError(
                "Speculative decoding gives wrong answers with contiguous paged attention on "
                "Gaudi. Unset VLLM_CONTIGUOUS_PA, or start without a speculative config."
            )
        get_config()._data["use_contiguous_pa"] = False

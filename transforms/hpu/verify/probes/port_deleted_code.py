"""The plugin's batch keeps its blocks, and its drafter finds n-grams."""

from types import SimpleNamespace

import torch

from . import expect
from ._stand_in import batch_of_requests
from ._support import only_if_ported, worker_context


def probe_blocks() -> None:
    only_if_ported()
    with worker_context():
        table = batch_of_requests().block_table
    table.add_row(([4, 9],), 1)
    row = table[0].get_cpu_tensor()[1].tolist()
    expect(row[:2] == [4, 9], f"the blocks 4 and 9 are kept as {row}")


def probe_drafter() -> None:
    only_if_ported()
    from vllm_gaudi.v1.worker.hpu_model_runner import NgramProposer

    drafts = SimpleNamespace(prompt_lookup_min=1, prompt_lookup_max=2, num_speculative_tokens=2)
    drafter = NgramProposer(
        SimpleNamespace(
            speculative_config=drafts,
            model_config=SimpleNamespace(max_model_len=16),
            scheduler_config=SimpleNamespace(max_num_seqs=1),
            parallel_config=SimpleNamespace(tensor_parallel_size=1),
        )
    )
    tokens = torch.tensor([[1, 2, 3, 4, 1, 2, *[0] * 10]], dtype=torch.int32)
    lengths = torch.tensor([6], dtype=torch.int32)
    proposed = drafter.propose(2, [[2]], lengths.numpy(), tokens.numpy())
    expect(proposed == [[3, 4]], f"after 1 2 3 4 1 2, the drafts are {proposed}")

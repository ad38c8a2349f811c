"""In a merged prefill, a chunk that starts inside a block sees only what came before it."""

from types import SimpleNamespace

import torch

from . import expect
from ._stand_in import bare_runner


def probe() -> None:
    from vllm_gaudi.v1.worker.hpu_model_runner import BatchContents

    runner = bare_runner(
        use_merged_prefill=True,
        dtype=torch.bfloat16,
        block_size=4,
        attn_block_size=4,
        logits_rounding=1,
        num_mamba_like_layers=0,
        num_mamba_layers=0,
        uses_mrope=False,
        interleaved_sliding_window=False,
        profiler=SimpleNamespace(enabled=False),
        get_dp_padding=lambda size: 0,
        _get_prompt_bucketing_fn=lambda: lambda lengths, blocks: (1, 2, 1),
    )
    chunk = BatchContents(
        req_ids=["text"], token_ids=[[5, 6]], context_lens=[1], blocks=[[7]], logits_positions=[[1]]
    )
    [metadata] = runner._form_prefill_batch(chunk).attn_metadata
    # The block's four slots, of which one is past, then the chunk's two tokens.
    seen = [bias == 0 for bias in metadata.attn_bias[0, 0, 0].tolist()]
    expect(seen == [True, False, False, False, True, False], "a chunk sees its own later tokens")

"""Two new prompts share a forward pass, unless the model has Mamba layers."""

from . import expect
from ._stand_in import bare_runner


def probe() -> None:
    expect(_are_merged(mamba_layers=0), "the prompts of a plain model no longer share a batch")
    expect(
        not _are_merged(mamba_layers=1), "a hybrid's prompts share a batch: the engine would end"
    )


def _are_merged(mamba_layers: int) -> bool:
    from vllm_gaudi.v1.worker.hpu_model_runner import BatchContents

    runner = bare_runner(
        num_mamba_like_layers=mamba_layers,
        num_mamba_layers=mamba_layers,
        max_prefill_batch_size=4,
        max_num_tokens=512,
        _get_prompt_bucketing_fn=lambda: lambda lengths, blocks: (len(lengths), 128, 0),
    )
    prompts = [BatchContents(req_ids=[name], token_ids=[[5]], context_lens=[0]) for name in "ab"]
    return bool(runner._can_merge_prefill_contents(*prompts))

"""LoRA's masks fit merged prompts, partial chunks, draft tokens and idle ranks."""

from collections.abc import Mapping
from typing import Any
from unittest import mock

import torch

from ....verify.probes import expect
from ....verify.probes._scripted import Script, logits_after
from ._adapters import adapter, with_adapters

_Mask = list[int] | None
"""The adapter of each row."""


def probe_merged_prompts() -> None:
    with with_adapters() as script:
        script.runner.use_merged_prefill = True
        buckets = script.runner.bucketing_manager
        buckets.find_prompt_bucket = lambda rows, length, blocks: (rows, length + 1, blocks)
        script.add("whole", [10, 11, 12]).adapter = adapter(1)
        script.add("partial", [20, 21, 22]).adapter = adapter(2)
        [(of_tokens, of_logits)] = _masks(script, {"whole": 3, "partial": 2})
    expect(of_tokens == [1, 1, 1, 2, 2, 0], "merged prompts get the wrong adapters")
    expect(of_logits == [1], "a partial chunk has a row in the mask for the logits")


def probe_draft_tokens() -> None:
    with with_adapters(drafts=True) as script:
        script.add("drafts", [10]).adapter = adapter(1)
        script.decode("drafts")
        [masks] = _masks(script, {"drafts": 3}, drafts={"drafts": [12, 13]})
    padding = [0] * (script.passes[-1].slot_mapping.numel() - 3)
    for mask in masks:
        expect(mask == [1, 1, 1, *padding], "draft tokens get the wrong adapter")


def probe_idle_rank() -> None:
    with with_adapters() as script:
        # Other ranks have a decode where this one has none, and likewise a prefill.
        script.runner.get_dp_padding = lambda count: int(count == 0)
        script.runner._dummy_num_blocks = 2
        script.add("alone", [10, 11]).adapter = adapter(1)
        _, idle_decode = _masks(script, {"alone": 2})
        idle_prefill, _ = _masks(script, {"alone": 1})
    tokens = script.passes[-2].slot_mapping.numel()
    is_right = idle_decode == ([0, 0], [0, 0]) and idle_prefill == ([0] * tokens, [0])
    expect(is_right, "an idle rank runs LoRA with no mask")


def _masks(script: Script, scheduled: Mapping[str, int], **work: Any) -> list[tuple[_Mask, _Mask]]:
    """For each pass of a step, the masks for its tokens and for its logits."""
    from vllm_gaudi.extension.ops import LoraMask

    model, masks = script.runner.model, []

    def compute_logits(hidden: torch.Tensor) -> torch.Tensor:
        of_tokens = model.forward.call_args.kwargs["lora_mask"]
        masks.append((_adapters(of_tokens), _adapters(LoraMask.getLoraMask())))
        return logits_after(hidden)

    model.forward, model.compute_logits = mock.Mock(wraps=script.forward), compute_logits
    script.step(scheduled, **work)
    return masks


def _adapters(mask: torch.Tensor | None) -> _Mask:
    return None if mask is None else [int(first + 2 * second) for first, second in mask.tolist()]

"""Tell Intel's LoRA layers which adapter each row of a forward pass takes.

They multiply by the weights of all adapters at once. A mask, with a row for each token or each row
of logits, keeps the columns of one.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import torch


def activate(
    runner: Any,
    token_ids: torch.Tensor,
    request_ids: Sequence[str],
    is_prompt: bool,
    scheduled: Mapping[str, int] | None = None,
    logits_requests: Sequence[str] | None = None,
) -> tuple[torch.Tensor | None, torch.Tensor | None]:
    """Load these requests' adapters, and give the masks for the tokens and for the logits.

    Without the last two arguments, a request has one row of `token_ids` and one of the logits.
    """
    if not runner.lora_config:
        return None, None
    from vllm.lora.layers import LoRAMapping

    adapters = {name: runner.requests[name].lora_request for name in request_ids}
    ids = {name: adapter.lora_int_id if adapter else 0 for name, adapter in adapters.items()}
    spans = _spans(token_ids, request_ids, is_prompt, scheduled)
    of_tokens = [ids[name] for name, n in zip(request_ids, spans, strict=True) for _ in range(n)]
    of_tokens = _padded(of_tokens, token_ids.numel())
    mapping = LoRAMapping(of_tokens, list(ids.values()), is_prefill=False)
    runner.set_active_loras(list(adapters.values()), mapping)

    mask = _mask(runner, of_tokens)
    if not is_prompt:
        return mask, mask
    if logits_requests is None:
        return mask, _mask(runner, _padded(list(ids.values()), len(token_ids)))
    return mask, _mask(runner, [ids[name] for name in logits_requests])


def without_adapters(
    runner: Any, token_ids: torch.Tensor, logits_indices: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """The masks for a pass that only keeps step with other data-parallel ranks."""
    return _mask(runner, [0] * token_ids.numel()), _mask(runner, [0] * len(logits_indices))


def _spans(
    token_ids: torch.Tensor,
    request_ids: Sequence[str],
    is_prompt: bool,
    scheduled: Mapping[str, int] | None,
) -> list[int]:
    """How many tokens each request takes up, with its padding."""
    if scheduled is not None:
        counts = [scheduled[name] for name in request_ids]
        if not is_prompt:  # each has room for the longest run of draft tokens
            return [max(counts)] * len(counts)
        if len(token_ids) < len(counts):  # merged prompts follow each other in one row
            return counts
    return [token_ids.shape[1]] * len(request_ids)


def _padded(adapter_ids: list[int], length: int) -> list[int]:
    return adapter_ids + [0] * (length - len(adapter_ids))


def _mask(runner: Any, adapter_ids: list[int]) -> torch.Tensor:
    config = runner.lora_config
    slots = [held or -1 for held in runner.lora_manager._adapter_manager.lora_index_to_id]
    takes = torch.tensor(adapter_ids, device="cpu")[:, None] == torch.tensor(slots, device="cpu")
    columns = takes.repeat_interleave(config.max_lora_rank, dim=1)
    return columns.to(config.lora_dtype).to(runner.device)

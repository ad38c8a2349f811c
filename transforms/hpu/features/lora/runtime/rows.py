"""Tell Intel's LoRA layers which adapter each row of a forward pass takes.

They multiply by the weights of all adapters at once. A mask, with a row for each token or each row
of logits, keeps the columns of one.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from ....runtime.plugin import passes
from ....runtime.plugin.runner import Runner


class LoraRows(Runner):
    _last_mask: tuple[list[int], list[int], torch.Tensor] | None = None
    """With its rows' adapters and the slots. It serves until a request comes or goes."""

    def _configure_lora(
        self,
        token_ids: torch.Tensor,
        request_ids: Sequence[str],
        is_prompt: bool,
        scheduled: Mapping[str, int] | None = None,
        logits_requests: Sequence[str] | None = None,
    ) -> tuple[torch.Tensor | None, torch.Tensor | None]:
        """Load these requests' adapters, and give the masks for the tokens and for the logits.

        Without the last two arguments, a request has one row of `token_ids` and one of the logits.
        """
        if not self.lora_config:
            return None, None
        from vllm.lora.layers import LoRAMapping

        adapters = {name: self.requests[name].lora_request for name in request_ids}
        ids = {name: adapter.lora_int_id if adapter else 0 for name, adapter in adapters.items()}
        sizes = passes.spans(token_ids, request_ids, is_prompt, scheduled)
        spans = zip(request_ids, sizes, strict=True)
        of_tokens = _padded([ids[name] for name, n in spans for _ in range(n)], token_ids.numel())
        mapping = LoRAMapping(of_tokens, list(ids.values()), is_prefill=False)
        self.set_active_loras(list(adapters.values()), mapping)

        mask = self._mask_of(of_tokens)
        if not is_prompt:
            return mask, mask
        if logits_requests is None:
            return mask, self._mask_of(_padded(list(ids.values()), len(token_ids)))
        return mask, self._mask_of([ids[name] for name in logits_requests])

    def _execute_model_generic(
        self,
        token_ids: torch.Tensor,
        position_ids: torch.Tensor,
        attn_metadata: object,
        logits_indices: torch.Tensor,
        kv_caches: object,
        lora_logits_mask: torch.Tensor | None,
        lora_mask: torch.Tensor | None,
        *args: Any,
        **kwargs: Any,
    ) -> object:
        """A pass that only keeps step with other data-parallel ranks comes without masks."""
        if self.lora_config and lora_mask is None:
            lora_mask = self._mask_of([0] * token_ids.numel())
            lora_logits_mask = self._mask_of([0] * len(logits_indices))
        inputs = token_ids, position_ids, attn_metadata, logits_indices, kv_caches
        return super()._execute_model_generic(*inputs, lora_logits_mask, lora_mask, *args, **kwargs)

    def _mask_of(self, adapter_ids: list[int]) -> torch.Tensor:
        assert self.lora_config
        slots = [held or -1 for held in self.lora_manager._adapter_manager.lora_index_to_id]
        if self._last_mask is None or self._last_mask[:2] != (adapter_ids, slots):
            takes = torch.from_numpy(np.equal.outer(adapter_ids, slots))
            columns = takes.repeat_interleave(self.lora_config.max_lora_rank, dim=1)
            mask = columns.to(self.lora_config.lora_dtype).to(self.device, non_blocking=True)
            self._last_mask = adapter_ids, slots, mask
        return self._last_mask[2]


def _padded(adapter_ids: list[int], length: int) -> list[int]:
    return adapter_ids + [0] * (length - len(adapter_ids))

"""Drafts for a model with states, which must be taken back to the last accepted token.

Such a layer takes a row's tokens one by one. Before each draft, its state is saved in one of the
blocks that vLLM keeps for this, after the block of the state itself.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ....runtime.plugin.caches import Caches
from ....runtime.plugin.configs import Config
from ....runtime.plugin.parts import Decodes
from ....runtime.plugin.runner import Runner
from ....runtime.plugin.step import Step
from ....runtime.sampling.shapes import Array


class RevocableStates(Runner):
    # These three are those of `MovingStates`.
    _states: Mapping[int, list[Tensor]]
    _step_sizes: Mapping[str, int]
    _place_of_state: Callable[[int, int], int]

    _saved_in: Sequence[Tensor] = ()
    """For each row of the last decode, its blocks as [groups, tokens]. The first is the state's."""

    def __init__(self, vllm_config: Config, *args: Any, **kwargs: Any) -> None:
        if vllm_config.speculative_config:
            os.environ["VLLM_COMPACT_GDN"] = "0"  # those states lie outside the cache
        super().__init__(vllm_config, *args, **kwargs)

    def initialize_kv_cache(self, kv_cache_config: Caches) -> None:
        from vllm.config import set_current_vllm_config

        with set_current_vllm_config(self.vllm_config):  # for `spare_blocks`, after sleep too
            super().initialize_kv_cache(kv_cache_config)
        if self.vllm_config.speculative_config:
            for layer in self.vllm_config.compilation_config.static_forward_context.values():
                if hasattr(layer, "mamba_type"):
                    vars(layer)["forward"] = partial(_token_by_token, type(layer).forward, layer)

    def _update_states(self, scheduler_output: Step) -> bool:
        self._saved_in = ()
        return super()._update_states(scheduler_output)

    def _create_decode_input_data(
        self, num_decodes: int, num_scheduled_tokens: Sequence[int], context_lens: Array, *args: Any
    ) -> Decodes:
        inputs = super()._create_decode_input_data(
            num_decodes, num_scheduled_tokens, context_lens, *args
        )
        if self._states and (width := max(num_scheduled_tokens[:num_decodes])) > 1:
            self._saved_in = [self._blocks_of_states(row) for row in range(num_decodes)]
            vars(inputs.attn_metadata).update(self._by_token(len(inputs.token_ids) // width, width))
        return inputs

    def propose_draft_token_ids(
        self, scheduler_output: Step, sampled_token_ids: list[list[int]], *args: Any
    ) -> list[list[int]]:
        drafts = super().propose_draft_token_ids(scheduler_output, sampled_token_ids, *args)
        if not self._states:
            return drafts
        self._take_back([len(it) for it in sampled_token_ids])
        # A step stays within one block, at whose end the state may be kept for a prefix.
        size = self.vllm_config.cache_config.mamba_block_size
        known = self.input_batch.num_tokens_no_spec
        return [own[: -int(known[row]) % size] for row, own in enumerate(drafts)]

    def _blocks_of_states(self, row: int) -> Tensor:
        batch = self.input_batch
        count = self._step_sizes.get(batch.req_ids[row], 1)
        first = self._place_of_state(row, count)
        tables = (batch.block_table[it].get_cpu_tensor() for it in range(max(self._states) + 1))
        return torch.stack([it[row, first : first + count] for it in tables])

    def _by_token(self, rows: int, width: int) -> dict[str, Tensor]:
        """What the layers read of a pass. Padding works on a block that no request has."""
        shape = width, len(self._saved_in[0]), rows
        working, saving = torch.full((2, *shape), self._MAMBA_PAD_BLOCK_ID, dtype=torch.int32)
        for row, blocks in enumerate(self._saved_in):
            working[: blocks.shape[1], :, row] = blocks[:, 0]
            saving[: blocks.shape[1], :, row] = blocks.T
        starts = torch.arange(rows + 1, dtype=torch.int32).clamp(max=len(self._saved_in))
        fields = {
            "load_indices_tensor": working,
            "store_indices_tensor": saving,
            "query_start_loc_p": starts,
            # Attention only counts these.
            "seq_lens_tensor": torch.ones(rows * width, dtype=torch.int32),
        }
        return {name: it.to(self.device, non_blocking=True) for name, it in fields.items()}

    def _take_back(self, accepted: Sequence[int]) -> None:
        pairs = [
            blocks[:, [count, 0]]
            for blocks, count in zip(self._saved_in, accepted, strict=False)
            if 0 < count < blocks.shape[1]
        ]
        if pairs:
            moves = torch.stack(pairs, -1).long().to(self.device, non_blocking=True)
            for group, states in self._states.items():
                _copy(states, *moves[group])


def spare_blocks() -> int:
    """How many more than its tokens need a request may have in a group."""
    from vllm.config import get_current_vllm_config_or_none

    config = get_current_vllm_config_or_none()
    drafts = config and config.speculative_config
    return int(drafts.num_speculative_tokens) if drafts else 0


def _token_by_token(
    forward: Callable[..., Tensor], layer: Any, hidden_states: Tensor, *args: Any, **kwargs: Any
) -> Tensor:
    from vllm.forward_context import get_forward_context
    from vllm_gaudi.extension.ops import LoraMask

    context = get_forward_context()
    whole = context.attn_metadata
    if whole is None or whole.load_indices_tensor.dim() < 3:
        return forward(layer, hidden_states, *args, **kwargs)
    working, saving = whole.load_indices_tensor, whole.store_indices_tensor
    group = torch.as_tensor(layer.cache_group_idx, device=working.device).view(1)
    tokens, outputs = torch.unflatten(hidden_states, 0, (-1, len(working))), []
    adapters = LoraMask.getLoraMask()  # with a row for each token
    for at, blocks in enumerate(working):
        LoraMask.setLoraMask(adapters if adapters is None else adapters[at :: len(working)])
        if at:
            source, target = (it.index_select(0, group)[0].long() for it in (blocks, saving[at]))
            _copy(layer.kv_cache, source, target)
        context.attn_metadata = whole._replace(
            load_indices_tensor=blocks, store_indices_tensor=blocks
        )
        outputs.append(forward(layer, tokens[:, at].contiguous(), *args, **kwargs))
    context.attn_metadata = whole
    LoraMask.setLoraMask(adapters)
    return torch.stack(outputs, 1).flatten(0, 1)


def _copy(states: Sequence[Tensor], source: Tensor, target: Tensor) -> None:
    for state in states:
        state.index_copy_(0, target, state.index_select(0, source))

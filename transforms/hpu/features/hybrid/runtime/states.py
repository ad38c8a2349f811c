"""The states of Mamba and linear-attention layers, each in a block of the cache.

With prefix caching a request's state lies in the block of its last token. When that changes, the
state is copied on, and the old block keeps the state of the prefix that ends with it.
"""

from collections.abc import Mapping, Sequence

import torch

from ....runtime.plugin.caches import Caches
from ....runtime.plugin.configs import Config
from ....runtime.plugin.runner import Runner
from ....runtime.plugin.step import Step


class MovingStates(Runner):
    _states: Mapping[int, list[torch.Tensor]] = {}
    """By group. There are none until there is a cache."""
    _step_sizes: Mapping[str, int] = {}

    def initialize_kv_cache(self, kv_cache_config: Caches) -> None:
        super().initialize_kv_cache(kv_cache_config)
        layers = self.vllm_config.compilation_config.static_forward_context
        states: dict[int, list[torch.Tensor]] = {}
        for at, group in enumerate(kv_cache_config.kv_cache_groups):
            for layer in (layers[name] for name in group.layer_names):
                if hasattr(layer, "mamba_type"):
                    states.setdefault(at, []).extend(vars(layer)["kv_cache"])
                    # As a tensor it is no constant of a graph, so the layers share theirs.
                    is_tensor = hasattr(layer, "cache_group_idx")
                    index = torch.tensor(at, device=self.device) if is_tensor else at
                    vars(layer)["cache_group_idx"] = index
        self._states = states
        # Attention splits each large block, so the number of large ones names a block in use.
        self._PAD_BLOCK_ID *= self._parts_of_a_block()
        self._PAD_SLOT_ID *= self._parts_of_a_block()

    def _attention_caches(self) -> list[Sequence[torch.Tensor | None]]:
        """For the defragmenter, which moves no state."""
        states = [it for group in self._states.values() for it in group]
        return [cache for cache in self.kv_caches if not any(cache[0] is it for it in states)]

    def _attention_blocks(self, block_ids: Sequence[Sequence[int]]) -> list[int]:
        """Of a request's blocks in all groups, the parts that attention works on."""
        parts = self._parts_of_a_block()
        own = (it for group, ids in enumerate(block_ids) if group not in self._states for it in ids)
        return [block * parts + part for block in own for part in range(parts)]

    def _parts_of_a_block(self) -> int:
        size = self.vllm_config.cache_config.block_size
        return size // self.attn_block_size if self._states else 1

    def prepare_mamba_state_idxs(
        self, req_indices: list[int], block_table_offsets: Sequence[int], target_bs: int
    ) -> torch.Tensor:
        """[groups, rows]: the blocks that this step reads and writes."""
        if self.vllm_config.cache_config.enable_prefix_caching and self._step_sizes:
            block_table_offsets = [self._move_state(row) for row in req_indices]
        return super().prepare_mamba_state_idxs(req_indices, block_table_offsets, target_bs)

    def _update_states(self, scheduler_output: Step) -> bool:
        self._step_sizes = scheduler_output.num_scheduled_tokens
        if self._states and (drafts := scheduler_output.scheduled_spec_decode_tokens):
            # A draft of -1 is the scheduler's padding.
            real = {id: self._step_sizes[id] - own.count(-1) for id, own in drafts.items()}
            self._step_sizes = scheduler_output.num_scheduled_tokens | real
        return super()._update_states(scheduler_output)

    def _place_of_state(self, row: int, count: int) -> int:
        """In the request's block table, once it has this many more tokens."""
        cache = self.vllm_config.cache_config
        last = int(self.input_batch.num_computed_tokens_cpu[row]) + count - 1
        return last // cache.mamba_block_size if cache.enable_prefix_caching else 0

    def _move_state(self, row: int) -> int:
        """Gives its new place."""
        batch = self.input_batch
        old, new = (
            self._place_of_state(row, it) for it in (0, self._step_sizes[batch.req_ids[row]])
        )
        if 0 <= old < new:
            for group, states in self._states.items():
                source, target = batch.block_table[group].get_cpu_tensor()[row, [old, new]].tolist()
                for state in states:
                    state[target] = state[source]
        return new


def keep_one_state(config: Config) -> None:
    """For where the plugin turns prefix caching off, after vLLM has laid the states out for it."""
    cache = config.cache_config
    if cache.mamba_block_size and config.model_config:
        cache.mamba_block_size = config.model_config.max_model_len
        if hasattr(cache, "mamba_cache_mode"):
            cache.mamba_cache_mode = "none"

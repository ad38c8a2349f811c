"""NIXL on a later vLLM: it sends from buffers on the host, which have vLLM's own layout."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from ....runtime.plugin.caches import Caches
from ....runtime.plugin.runner import Runner
from .connectors import is_staged

Cache = Sequence[Tensor | None]
Buffers = Mapping[str, Tensor]
"""By layer, as [blocks, heads, tokens, numbers]. A token's key comes before its value."""


class StagedBlocks(Runner):
    def get_kv_caches_4D(self, kv_caches: Mapping[str, Cache]) -> Mapping[str, object]:
        """The connector makes its buffers like these, and hands them to `_copy_blocks`."""
        if not is_staged(self.vllm_config):
            return super().get_kv_caches_4D(kv_caches)
        return {name: self._stand_in(it) for name, it in kv_caches.items()}

    def initialize_kv_cache(self, kv_cache_config: Caches) -> None:
        super().initialize_kv_cache(kv_cache_config)
        if is_staged(self.vllm_config):
            from vllm.distributed.kv_transfer import get_kv_transfer_group

            get_kv_transfer_group().set_host_xfer_buffer_ops(self._copy_blocks)

    def _copy_blocks(
        self, source: Buffers, target: Buffers, ids: Sequence[int], _: object, direction: str
    ) -> None:
        layers = self.vllm_config.compilation_config.static_forward_context
        on_host = torch.tensor(ids, dtype=torch.long, device="cpu")
        on_card = on_host.to(self.device)
        for name, buffer in (source if direction == "h2d" else target).items():
            parts = self._in_blocks(vars(layers[name])["kv_cache"])
            for part, place in zip(
                parts, buffer.transpose(1, 2).chunk(len(parts), -1), strict=True
            ):
                if direction == "h2d":
                    part.index_copy_(0, on_card, place[on_host].to(self.device))
                else:
                    place[on_host] = part.index_select(0, on_card).cpu()

    def _stand_in(self, cache: Cache) -> Tensor:
        first, *others = self._in_blocks(cache)
        blocks, tokens, heads, size = first.shape
        shape = blocks - 1, heads, tokens, size * (1 + len(others))  # the last is for padding
        return torch.empty(shape, dtype=first.dtype, device="meta")

    def _in_blocks(self, cache: Cache) -> list[Tensor]:
        """Its keys and values, or its latents, as [blocks, tokens, heads, numbers]."""
        parts = (it for it in cache[:2] if it is not None)
        return [
            it.view(len(it) // self.block_size, self.block_size, -1, it.shape[-1]) for it in parts
        ]

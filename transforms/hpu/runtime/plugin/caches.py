"""The one form in which the runner sees the KV cache. The fields have the names that it reads."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Protocol

import torch


class Spec(Protocol):
    """`vllm.v1.kv_cache_interface.KVCacheSpec`"""

    @property
    def block_size(self) -> int: ...
    @property
    def page_size_bytes(self) -> int: ...


@dataclass
class LayerSpecs:
    """Of a group whose layers differ in their sizes."""

    block_size: int
    kv_cache_specs: dict[str, Spec]


@dataclass(frozen=True)
class UncachedSpec:
    """Of an encoder's layer, which caches nothing."""

    block_size: int
    num_kv_heads: int
    head_size: int
    dtype: torch.dtype


@dataclass
class CacheGroup:
    """Layers that share a block table."""

    layer_names: list[str]
    kv_cache_spec: Spec | LayerSpecs | UncachedSpec


@dataclass
class Allocation:
    """Memory for at most one layer of each group. A block belongs to one group at a time."""

    size: int
    shared_by: list[str]


@dataclass
class Caches:
    num_blocks: int
    kv_cache_tensors: list[Allocation]
    kv_cache_groups: list[CacheGroup]

    def add_readers(self, sources: Mapping[str, str]) -> None:
        """Put each layer that reads another's cache into that one's group."""
        for layer, source in sources.items():
            [group] = (it for it in self.kv_cache_groups if source in it.layer_names)
            group.layer_names.append(layer)

    def kernel_block_sizes(self, supported: Collection[int]) -> list[int]:
        """For each group. Attention works on the largest supported part of a block."""
        return [
            spec.block_size
            if hasattr(spec, "mamba_type")
            else max(size for size in supported if spec.block_size % size == 0)
            for spec in (group.kv_cache_spec for group in self.kv_cache_groups)
        ]

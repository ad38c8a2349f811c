"""vLLM's description of the KV cache, in the runner's form, for any number of groups.

In earlier releases a tensor is one layer's memory, shared with a layer of each other group, and a
group has one spec. Later a tensor places many layers in one allocation, and each has its own spec.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, runtime_checkable

from ...runtime.plugin.caches import Allocation, CacheGroup, Caches, LayerSpecs, Spec


@runtime_checkable
class SharedTensor(Protocol):
    size: int
    shared_by: list[str]


class PlacedLayers(Protocol):
    layers: list[str]
    offset: int
    layer_stride: int


@runtime_checkable
class GroupWithSpec(Protocol):
    layer_names: list[str]
    kv_cache_spec: Spec


@runtime_checkable
class SpecsByLayer(Protocol):
    block_size: int
    kv_cache_specs: dict[str, Spec]


class KVCacheConfig(Protocol):
    """`vllm.v1.kv_cache_interface.KVCacheConfig`"""

    num_blocks: int
    kv_cache_tensors: Sequence[SharedTensor | PlacedLayers]
    kv_cache_groups: Sequence[GroupWithSpec | SpecsByLayer]


def as_caches(sent: KVCacheConfig) -> Caches:
    shared = [it for it in sent.kv_cache_tensors if isinstance(it, SharedTensor)]
    placed = [it for it in sent.kv_cache_tensors if not isinstance(it, SharedTensor)]
    allocations = [Allocation(it.size, it.shared_by) for it in shared]
    if placed:
        pages = {
            name: spec.page_size_bytes
            for it in sent.kv_cache_groups
            for name, spec in _specs(it).items()
        }
        allocations += [
            Allocation(sent.num_blocks * max(pages[name] for name in layers), layers)
            for layers in _by_address(placed)
        ]
    return Caches(sent.num_blocks, allocations, [*map(_as_group, sent.kv_cache_groups)])


def _as_group(group: GroupWithSpec | SpecsByLayer) -> CacheGroup:
    if isinstance(group, GroupWithSpec):
        return CacheGroup(group.layer_names, group.kv_cache_spec)
    specs = group.kv_cache_specs
    first, *others = specs.values()
    is_uniform = all(spec == first for spec in others)
    return CacheGroup([*specs], first if is_uniform else LayerSpecs(group.block_size, specs))


def _specs(group: GroupWithSpec | SpecsByLayer) -> Mapping[str, Spec]:
    if not isinstance(group, GroupWithSpec):
        return group.kv_cache_specs
    if isinstance(group.kv_cache_spec, SpecsByLayer):
        return group.kv_cache_spec.kv_cache_specs
    return dict.fromkeys(group.layer_names, group.kv_cache_spec)


def _by_address(tensors: Iterable[PlacedLayers]) -> Iterable[list[str]]:
    """The groups lie over each other, so the layers that start at one address share memory."""
    layers = defaultdict(list)
    for tensor in tensors:
        for at, name in enumerate(tensor.layers):
            layers[tensor.offset + at * tensor.layer_stride].append(name)
    return layers.values()

"""vLLM's description of the KV cache, in the form that Intel's model runner reads."""

from dataclasses import dataclass
from typing import Any


@dataclass
class Tensor:
    size: int
    shared_by: list[str]


@dataclass
class Specs:
    """Of layers that share a block table."""

    block_size: int
    kv_cache_specs: dict[str, Any]


@dataclass(frozen=True)
class EncoderOnly:
    """The spec of a layer that caches nothing."""

    block_size: int
    num_kv_heads: int
    head_size: int
    dtype: Any


@dataclass
class Group:
    layer_names: list[str]
    kv_cache_spec: Any


@dataclass
class Config:
    num_blocks: int
    kv_cache_tensors: list[Tensor]
    kv_cache_groups: list[Any]


def by_layer(config: Any) -> Config:
    if len(config.kv_cache_groups) > 1:
        raise ValueError(
            "Layers with block tables of their own are not supported on Gaudi. "
            "Start with --disable-hybrid-kv-cache-manager."
        )
    groups = [*map(_as_group, config.kv_cache_groups)]
    tensors = [
        Tensor(config.num_blocks * _spec(groups[0], layer).page_size_bytes, [layer])
        for tensor in config.kv_cache_tensors
        for layer in tensor.layers
    ]
    return Config(config.num_blocks, tensors, groups)


def _as_group(group: Any) -> Any:
    if hasattr(group, "kv_cache_spec"):
        return group
    return Group(group.layer_names, Specs(group.block_size, group.kv_cache_specs))


def _spec(group: Any, layer: str) -> Any:
    spec = group.kv_cache_spec
    return spec.kv_cache_specs[layer] if hasattr(spec, "kv_cache_specs") else spec

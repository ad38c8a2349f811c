"""vLLM describes the KV cache as one allocation, and later by other classes."""

from ..recipes import (
    PLATFORM,
    RUNNER,
    SHIPPED,
    WORKER,
    Extend,
    Needs,
    Swap,
    When,
    has,
    lost,
    recipe,
)
from .contract import CACHES, INTERFACE, places_layers

MANAGER = "vllm.v1.core.single_type_kv_cache_manager.FullAttentionManager"

TRANSFORM = recipe(
    id="port-kv-cache",
    summary="Allocate each layer's share of the KV cache, and no more",
    fault="AttributeError: 'KVCacheTensor' object has no attribute 'shared_by'",
    why=(
        "A tensor's size is now that of all layers together, so a plain rename would allocate it "
        "once for each. Later releases also replace the classes of specs and groups."
    ),
    change=(
        "The adapter gives the runner the description that it knows, with memory for each layer."
    ),
    not_needed="vLLM describes the KV cache as the plugin reads it",
    rules=[
        When(
            places_layers,
            *CACHES,
            Needs(f"{INTERFACE}.KVCacheTensor", "layers", "offset", "layer_stride"),
            Extend(RUNNER, "porting.block_tables.OneBlockTable"),
        ),
        When(
            lost(INTERFACE, "FullAttentionSpec"),
            Swap(
                f"{INTERFACE}.FullAttentionSpec",
                f"{INTERFACE}.AttentionSpec",
                RUNNER,
                WORKER,
                PLATFORM,
            ),
            Swap(f"{INTERFACE}.UniformTypeKVCacheSpecs", f"{SHIPPED}.caches.LayerSpecs", RUNNER),
            Swap(f"{INTERFACE}.EncoderOnlyAttentionSpec", f"{SHIPPED}.caches.UncachedSpec", RUNNER),
            Needs(f"{INTERFACE}.KVCacheGroup", "kv_cache_specs", "block_size"),
        ),
        When(
            has("vllm.v1.worker.worker_base.WorkerBase.get_kv_cache_layer_configs"),
            Extend(WORKER, "porting.block_tables.KeepsAllBlocks"),
            Needs(MANAGER, "layer_config(cls,spec,...)"),
        ),
    ],
)

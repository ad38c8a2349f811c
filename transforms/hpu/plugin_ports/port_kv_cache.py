"""vLLM describes the KV cache as one allocation, and later by other classes."""

from forge import Context, Example, Transform, syntax

from ..rules import porting
from ..rules.runner import RUNNER_FILE, add_methods

INTERFACE = "vllm.v1.kv_cache_interface"
MANAGER = "vllm.v1.core.single_type_kv_cache_manager.FullAttentionManager"
CLASSES = {
    f"{INTERFACE}.FullAttentionSpec": f"{INTERFACE}.AttentionSpec",
    f"{INTERFACE}.EncoderOnlyAttentionSpec": "vllm._forge.kv_cache.EncoderOnly",
    f"{INTERFACE}.KVCacheGroupSpec": "vllm._forge.kv_cache.Group",
    f"{INTERFACE}.UniformTypeKVCacheSpecs": "vllm._forge.kv_cache.Specs",
}
_LAYER_CONFIGS = """
def get_kv_cache_layer_configs(self):
    return {{name: {manager}.layer_config(spec) for name, spec in self.get_kv_cache_spec().items()}}
"""


def rewrite(context: Context) -> None:
    context.each(_split_by_layer, _replace_classes, _name_the_manager)
    context.not_needed("vLLM describes the KV cache as the plugin reads it")


def _split_by_layer(context: Context) -> None:
    tensor = f"{INTERFACE}.KVCacheTensor"
    if porting.has_lost(context, tensor, "shared_by"):
        file = context.file(RUNNER_FILE)
        method = file.function("HPUModelRunner.initialize_kv_cache")
        own = file.one("$it = copy.deepcopy($it)", method, it=syntax.parameters(method)[1])
        file.insert_after(own.statement, "$it = $kv_cache.by_layer($it)", it=own["it"])
        context.needs(tensor, "layers")
        context.needs(f"{INTERFACE}.KVCacheConfig", "num_blocks", "kv_cache_groups")
        context.supplies(tensor, "shared_by")


def _replace_classes(context: Context) -> None:
    if porting.has_lost(context, INTERFACE, "FullAttentionSpec"):
        porting.redirect(context, CLASSES)
        context.needs(f"{INTERFACE}.KVCacheGroup", "kv_cache_specs", "block_size")
        context.supplies(f"{INTERFACE}.KVCacheGroup", "kv_cache_spec")


def _name_the_manager(context: Context) -> None:
    """The plugin keeps every block of a request, also where a window hides some."""
    if context.has("vllm.v1.worker.worker_base.WorkerBase.get_kv_cache_layer_configs"):
        file = context.file(porting.WORKER_FILE)
        code = _LAYER_CONFIGS.format(manager=file.imported(MANAGER))
        add_methods(file, file.function("HPUWorker.get_kv_cache_spec"), code)
        context.needs(MANAGER, "layer_config(cls,spec,...)")


TRANSFORM = Transform(
    id="port-kv-cache",
    summary="Allocate each layer's share of the KV cache, and no more",
    fault="AttributeError: 'KVCacheTensor' object has no attribute 'shared_by'",
    why=(
        "A tensor's size is now that of all layers together, so a plain rename would allocate it "
        "once for each. Later releases also replace the classes of specs and groups."
    ),
    change="The runner gets the description that it knows, with a tensor for each layer.",
    retire="When Intel releases a plugin for this vLLM.",
    example=Example(
        path=RUNNER_FILE,
        before="""
            from copy import deepcopy


            class HPUModelRunner:
                def initialize_kv_cache(self, config):
                    config = deepcopy(config)
        """,
        after="""
            from copy import deepcopy
            from vllm._forge import kv_cache as forge_kv_cache


            class HPUModelRunner:
                def initialize_kv_cache(self, config):
                    config = deepcopy(config)
                    config = forge_kv_cache.by_layer(config)
        """,
    ),
    files=(RUNNER_FILE, porting.WORKER_FILE, porting.PLATFORM_FILE),
    rewrite=rewrite,
)

"""Intel's attention reads one block table, which holds every block of a request."""

from typing import TYPE_CHECKING

from ...runtime.plugin.caches import Caches
from ...runtime.plugin.runner import Runner, Worker

if TYPE_CHECKING:
    from vllm.v1.kv_cache_interface import KVCacheLayerConfig


class OneBlockTable(Runner):
    def initialize_kv_cache(self, kv_cache_config: Caches) -> None:
        if len(kv_cache_config.kv_cache_groups) > 1:
            raise ValueError(
                "Layers with block tables of their own are not supported on Gaudi. "
                "Start with --disable-hybrid-kv-cache-manager."
            )
        super().initialize_kv_cache(kv_cache_config)


class KeepsAllBlocks(Worker):
    """Also those that a window hides."""

    def get_kv_cache_layer_configs(self) -> dict[str, "KVCacheLayerConfig"]:
        from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager

        specs = self.model_runner.get_kv_cache_spec()
        return {name: FullAttentionManager.layer_config(spec) for name, spec in specs.items()}

"""Intel's attention reads one block table, which holds every block of a request."""

from typing import TYPE_CHECKING

from ...runtime.plugin.caches import Caches
from ...runtime.plugin.runner import Runner, Worker

if TYPE_CHECKING:
    from vllm.v1.kv_cache_interface import KVCacheLayerConfig


class OneBlockTable(Runner):
    def initialize_kv_cache(self, kv_cache_config: Caches) -> None:
        specs = [group.kv_cache_spec for group in kv_cache_config.kv_cache_groups]
        if sum(not hasattr(spec, "mamba_type") for spec in specs) > 1:
            raise ValueError(
                "Layers with block tables of their own are not supported on Gaudi. "
                "Start with --disable-hybrid-kv-cache-manager."
            )
        super().initialize_kv_cache(kv_cache_config)


class KeepsAllBlocks(Worker):
    """Also those that a window hides. Of a state, only that at the end of a step is kept."""

    def get_kv_cache_layer_configs(self) -> dict[str, "KVCacheLayerConfig"]:
        from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager, MambaManager

        runner = self.model_runner
        config, drafts = runner.vllm_config, runner.vllm_config.speculative_config
        of_states = {
            "enable_prefix_caching": config.cache_config.enable_prefix_caching,
            "num_speculative_blocks": drafts.num_speculative_tokens if drafts else 0,
        }
        return {
            name: MambaManager.layer_config(spec, **of_states)
            if hasattr(spec, "mamba_type")
            else FullAttentionManager.layer_config(spec)
            for name, spec in runner.get_kv_cache_spec().items()
        }

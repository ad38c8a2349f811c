"""vLLM binds a state as one tensor, and describes its groups by other classes."""

from ...porting.contract import places_layers
from ...porting.moves import FITS
from ...recipes import MIXER, RUNNER, AddMethods, Needs, Patch, Place, When, has, lost, recipe
from ..mla.port_mla import BINDS, KEEPS_TENSORS

STATES = "vllm.model_executor.layers.mamba.abstract.MambaBase"
LINEAR = Place("vllm_gaudi/models/qwen3_5.py", "HPUGatedDeltaNetAttention")

TRANSFORM = recipe(
    id="port-hybrid",
    summary="Serve Mamba and linear-attention layers",
    fault="AttributeError: 'tuple' object has no attribute 'view'",
    why="vLLM's layers now split one tensor into their states, and the runner makes one for each.",
    change="The plugin's layers take the tensors as they come.",
    not_needed=FITS,
    rules=[
        When(has(BINDS), *(AddMethods(it / "forward", KEEPS_TENSORS) for it in (MIXER, LINEAR))),
        When(
            lost(STATES, "get_kv_cache_spec"),
            Patch(
                RUNNER / "get_kv_cache_spec",
                """
                - $layer.get_kv_cache_spec($config)
                + $layer.get_kv_cache_config($config).spec
                """,
            ),
            Needs(STATES, "get_kv_cache_config"),
        ),
        When(
            places_layers,
            Patch(
                RUNNER / "initialize_kv_cache",
                """
                - prepare_kernel_block_sizes($caches, $_)
                + $caches.kernel_block_sizes(self.attn_backend.get_supported_kernel_block_sizes())
                """,
            ),
        ),
    ],
)

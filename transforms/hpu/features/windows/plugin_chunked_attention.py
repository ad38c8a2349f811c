"""Intel's runner finds attention in chunks only in a checkpoint that has a vision tower."""

from ...recipes import (
    PLATFORM,
    RUNNER,
    AddMethods,
    Delete,
    Everywhere,
    Extend,
    Patch,
    Unless,
    When,
    has,
    recipe,
)
from ...rules.decodes import rebuilds_decodes
from .plugin_sliding_window import METADATA

CHOOSES = "vllm.platforms.interface.Platform._preferred_block_size_for_backends"
_ONE_BLOCK_SIZE = """
@classmethod
def _preferred_block_size_for_backends(cls, backend_classes, default_block_size, vllm_config):
    # Layers with chunks have a subclass of the one backend. For two, vLLM may take its own size.
    return backend_classes[0].get_preferred_block_size(default_block_size)
"""
IN_INTELS_DECODES = Everywhere(
    RUNNER,
    """
    - $_.text_config.attention_chunk_size // $block
    + self.model_config.hf_text_config.attention_chunk_size // $block
    """,
)

TRANSFORM = recipe(
    id="plugin-chunked-attention",
    summary="Attend within chunks wherever a layer asks for it",
    fault="`Llama4ForCausalLM` answers wrongly beyond its `attention_chunk_size`.",
    why="The runner looks for that setting in `text_config`, and for the layers by their path.",
    change="It asks the layers. Without FusedSDPA, their mask covers the cached context too.",
    retire="When the plugin asks the layers.",
    rules=[
        Extend(RUNNER, "windows.chunks.ChunkedLayers"),
        Everywhere(
            RUNNER.module,
            """
            - maybe_set_chunked_attention_layers($runner)
            + $runner._mark_chunked_layers()

            - $model.hf_config.text_config.attention_chunk_size
            + $model.hf_text_config.attention_chunk_size
            """,
        ),
        Unless(rebuilds_decodes, IN_INTELS_DECODES),
        When(has(CHOOSES), AddMethods(PLATFORM / "update_block_size_for_backend", _ONE_BLOCK_SIZE)),
        Delete(RUNNER.module, {"maybe_set_chunked_attention_layers": "845a0e68fe0d"}),
        Patch(
            METADATA / "_set_attn_bias_for_chunked_attention",
            """
            - self.prefill_use_fusedsdpa and $metadata.block_list is not None
            + $metadata.block_list is not None
            """,
        ),
    ],
)

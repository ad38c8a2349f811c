"""Intel's runner keeps a sliding window only roughly, and only where some layers have none."""

import ast

from forge import Context

from ...recipes import RUNNER, Extend, Needs, Patch, Unless, Wherever, recipe
from ...rules.decodes import rebuilds_decodes

METADATA = RUNNER.module / "HPUAttentionMetadataProcessor"


def _hide_earlier_slots(context: Context) -> None:
    file, mapping = (METADATA / "_set_block_mapping").open(context)
    assert mapping
    branch = file.enclosing(file.one("$_ = $_.window_block_usage", mapping).node, ast.If)
    if branch is None:
        raise file.drift(mapping, "a branch for the blocks of a window")
    code = "$bounds.hidden($slots, $usage) if $is_window else $_"
    file.one("$slots >= $usage.unsqueeze(-1)", mapping).replace(code, is_window=branch.test)


def _spare_a_drafters_own_steps(context: Context) -> None:
    """EAGLE describes them itself, with no blocks for a window."""
    file, mapping = (METADATA / "_set_block_mapping").open(context)
    assert mapping
    usage = file.one("$_ = $metadata.window_block_usage", mapping)
    usage.insert_before("if $metadata.window_block_usage is None:\n    return $metadata")


IN_INTELS_DECODES = [
    Extend(RUNNER, "windows.buffers.ExactWindows"),
    Patch(
        RUNNER / "_create_decode_input_data",
        """
          $_ = $_ * $size + $_

        - $tables = [$table[-$rounded:] for $table in $all]

        - $rounded = self.sliding_window // $size

        - if $kind is not None and $kind in $_:
        -     $rounded += 1

        - $kind = self._get_model_type()

        - self.get_habana_paged_attn_buffers($tables, $slots.tolist(), $*rest)
        + self._window_buffers($all, $slots, $size, $*rest)
        """,
    ),
]

TRANSFORM = recipe(
    id="plugin-sliding-window",
    summary="Attend to exactly the tokens of a sliding window",
    fault="Beyond their window, models such as Gemma 3, Phi-3 and Mistral v0.1 give wrong tokens",
    why=(
        "Decodes see whole blocks of the cache, and a prompt's later chunks one token too many. A "
        "window that every layer has is not kept at all."
    ),
    change="The first block of a window is masked up to its start, for every model that has one.",
    retire="When the plugin masks the start of a window.",
    rules=[
        Unless(rebuilds_decodes, *IN_INTELS_DECODES),
        Patch(
            RUNNER / "load_model",
            """
            + $sizes.take_from_layers(self)
              apply_model_specific_patches($*_)
            """,
        ),
        _hide_earlier_slots,
        _spare_a_drafters_own_steps,
        Wherever(
            METADATA / "_set_attn_bias_for_sliding_window",
            """
            - $lengths - $window + torch.arange($*range) - 1
            + $lengths - $window + torch.arange($*range)

            # The plain attention reads the cached context too.
            - self.prefill_use_fusedsdpa and $metadata.block_list is not None
            + $metadata.block_list is not None
            """,
        ),
        Wherever(
            RUNNER.module,
            """
            # vLLM sets this one for a model that has the window in every layer.
            - is_interleaved($config.model_config.hf_text_config)
            + $_ or $config.cache_config.sliding_window
            """,
        ),
        Needs("vllm.config.cache.CacheConfig", "sliding_window"),
    ],
)

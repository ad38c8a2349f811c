"""Intel's runner restores no linear-attention state on a hit, and finds layers by model names."""

from forge import Context

from ...recipes import (
    MIXER,
    PLATFORM,
    RUNNER,
    SCHEDULER,
    Delete,
    Everywhere,
    Extend,
    Never,
    Patch,
    Unless,
    When,
    has,
    recipe,
)
from ...rules.decodes import rebuilds_decodes

_CACHES = "self.use_prefix_caching"
_FOR_CACHING = ("enable_prefix_caching", "blocks_caching_range", "seqlens_offsets_for_blocks")


def _convolve_without_caching(context: Context) -> None:
    file = context.file(MIXER.path)
    for call in file.calls("vllm_gaudi.ops.granite_causal_conv1d.granite_causal_conv1d_fn"):
        for keyword in call.keywords:
            if keyword.arg in _FOR_CACHING:
                file.remove_item(keyword)


TRANSFORM = recipe(
    id="plugin-hybrid-states",
    summary="Keep the states of Mamba and linear-attention layers right, with prefix caching too",
    fault="Qwen3.5 answers wrongly after a hit in the prefix cache, and Falcon-H1 ends the engine.",
    why=(
        "Only Mamba layers store a state for a prefix, and only those of four architectures learn "
        "where theirs lies. Padding writes to a block that may be in use, and the defragmenter "
        "takes states for keys."
    ),
    change="The runner moves every state from block to block, so the layers need not know of it.",
    retire="When the plugin caches the states of linear attention.",
    not_needed="the plugin has no linear attention",
    rules=[
        When(
            has("vllm_gaudi.ops.hpu_gdn_pytorch"),
            Extend(RUNNER, "hybrid.states.MovingStates"),
            Unless(rebuilds_decodes, Never(RUNNER, _CACHES)),
            When(
                rebuilds_decodes,
                *(Never(RUNNER / it, _CACHES) for it in ("__init__", "_form_prefill_batch")),
            ),
            _convolve_without_caching,
            Patch(
                MIXER,
                """
                - $caches = self.cache_config.enable_prefix_caching

                - if $caches and $_.is_prompt:
                -     $*_
                - else:
                -     $*_

                - if $caches:
                -     $*_
                - else:
                -     $*store
                + $*store
                """,
            ),
            Patch(
                RUNNER,
                """
                - maybe_set_mamba_kv_cache_groups_ids($*_)

                # Such a layer has attention and a state side by side.
                - ["mamba", "gdn_attention", "linear_attention"]
                + ["mamba", "gdn_attention", "linear_attention", "hybrid"]

                # Those states lie outside the cache.
                - logger.warning("Compact GDN mode does not support prefix caching.")
                + os.environ["VLLM_COMPACT_GDN"] = "0"
                """,
            ),
            Everywhere(
                RUNNER,
                """
                - OnlineDefragmenter(self.kv_caches, self.block_size)
                + OnlineDefragmenter(self._attention_caches(), self.attn_block_size)
                """,
            ),
            Everywhere(
                RUNNER / "initialize_kv_cache",
                """
                # A layer of attention may have had its turn.
                - for $layer in $tensor.shared_by:
                -     $caches[$layer] = tuple($states)
                + for $layer in $tensor.shared_by:
                +     $caches.setdefault($layer, tuple($states))
                """,
            ),
            Everywhere(
                RUNNER / "run_defragmenter",
                """
                - flatten($ids)
                + self._attention_blocks($ids)
                """,
            ),
            Patch(
                PLATFORM / "check_and_update_config",
                """
                  $config.cache_config.enable_prefix_caching = False
                + $states.keep_one_state($config)
                """,
            ),
            Delete(
                RUNNER.module, {"maybe_set_mamba_kv_cache_groups_ids": "88c8e219169c 2eca5455e3f1"}
            ),
            Delete(SCHEDULER, {"_mamba_block_aligned_split": "10768c85bd52 3405bd2424c6"}),
        ),
    ],
)

"""Intel's runner gives each draft token a row of the decode batch, and lays them out wrongly."""

from ...recipes import RUNNER, Expect, Extend, Needs, Patch, Unless, When, has, recipe
from ...rules.decodes import rebuilds_decodes

SCHEDULED = "num_scheduled_tokens[:num_decodes]"
IN_INTELS_DECODES = [
    Extend(RUNNER, "drafts.padding.DraftPadding"),
    Patch(
        RUNNER / "_create_decode_input_data",
        f"""
        + self._divert_padding($blocks, {SCHEDULED})
          $_ = $blocks * $size + $_

        - for ($i, $n) in enumerate($_):
        -     $own = $table[$i, :$n].tolist()
        -     assert $_
        -     $tables.extend([$own] * $_)
        + $tables = self._blocks_seen($table, context_lens, $size, {SCHEDULED})

        - $tables = []
        """,
    ),
]

TRANSFORM = recipe(
    id="plugin-drafts",
    summary="Keep the KV cache right under speculative decoding",
    fault="With n-gram drafts, requests that run together get wrong tokens and poison the cache",
    why=(
        "The padding after a request's drafts overwrites the keys and values of its first token. A "
        "draft that starts a new block does not see it, nor any block under contiguous attention."
    ),
    change=(
        "Padding goes to the pad block, each row gets the blocks up to its own token, and drafts "
        "switch contiguous paged attention off."
    ),
    retire="When the plugin passes `forge verify --serving` without it.",
    rules=[
        Extend(RUNNER, "drafts.rows.DraftRows"),
        Expect(RUNNER / "__init__", "vllm_gaudi.extension.runtime.finalize_config()"),
        Needs("vllm_gaudi.extension.config.Config", "_data"),
        Unless(rebuilds_decodes, *IN_INTELS_DECODES),
        # The scheduler pads a prompt of which one token is left with drafts, like a decode.
        When(
            has(RUNNER / "_is_prompt"),
            Patch(
                RUNNER / "_is_prompt",
                """
                  $drafts = $_.scheduled_spec_decode_tokens.get($_)

                - $_ < $_
                + $_ and not $drafts
                """,
            ),
        ),
        # A draft of -1 costs a row, and no grammar takes it.
        Patch(
            RUNNER / "propose_ngram_draft_token_ids",
            """
            - for $i in range(len($drafts)):
            -     if len($drafts[$i]) == 0:
            -         $drafts[$i] = [-1]
            """,
        ),
    ],
)

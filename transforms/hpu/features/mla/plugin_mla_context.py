"""With contiguous paged attention, latent attention takes the cache's first blocks as context."""

from ...recipes import ATTENTION, Patch, When, has, recipe

KERNELS = ATTENTION.module / "HPUMLAImpl"

TRANSFORM = recipe(
    id="plugin-mla-context",
    summary="Give a later chunk of a prompt its own context, in latent attention",
    fault="With `VLLM_CONTIGUOUS_PA=true`, DeepSeek answers a chunked prompt wrongly.",
    why="In that mode blocks are read as a slice, which is right only for a decode.",
    change="A prompt reads its blocks by their numbers, as in the plugin's plain attention.",
    retire="When the plugin's latent attention does.",
    not_needed="the plugin reads no context by number in that mode",
    rules=[
        When(
            has(ATTENTION.module / "_set_fetch_by_id"),
            Patch(
                KERNELS / "forward_mha",
                """
                + _set_fetch_by_id(self.latent_cache_k, True)
                  $_ = self.latent_cache_k.fetch_from_cache($*_)
                """,
            ),
            Patch(
                KERNELS / "forward_mqa",
                """
                + _set_fetch_by_id(self.latent_cache_k, False)
                  $_ = HPUPagedAttention.forward_decode($*_)
                """,
            ),
        )
    ],
)

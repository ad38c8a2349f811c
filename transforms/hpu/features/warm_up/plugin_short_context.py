"""The plugin keeps no prompt bucket that is longer than the context, and the least is a block."""

from ...recipes import Patch, Place, When, recipe

BUCKETS = Place("vllm_gaudi/extension/bucketing/common.py", "generate_buckets")
_FITS = "$fits = $blocks <= $most and $length <= $context"

TRANSFORM = recipe(
    id="plugin-short-context",
    summary="Start with a context that is shorter than a block",
    fault="With `max_model_len=100`: RuntimeError: Generated 0 prompt buckets",
    why="Every bucket for a prompt is longer than such a context, so all are left out.",
    change="The shortest bucket always stays.",
    retire="When the plugin keeps it.",
    not_needed="the plugin does not bound a prompt's bucket by the context alone",
    rules=[
        When(
            lambda context: bool(BUCKETS.find(context, _FITS)),
            Patch(
                BUCKETS,
                f"""
                  $_ = [math.ceil($_ / $chunk) * $chunk for $_ in $lengths]

                - {_FITS}
                + $fits = $blocks <= $most and $length <= max($context, min($lengths, default=0))
                """,
            ),
        )
    ],
)

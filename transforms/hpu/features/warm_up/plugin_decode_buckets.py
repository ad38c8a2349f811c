"""The plugin warms up decode buckets for far more blocks than the KV cache has."""

from forge import Context

from ...recipes import RUNNER, Extend, Patch, Place, Unless, recipe

RANGES = Place(
    "vllm_gaudi/extension/bucketing/exponential.py", "ExponentialBucketingStrategy.get_decode_cfgs"
)
BOUNDS = ("$it = min($it, $blocks * $_)", "$it = $blocks if $_ else $blocks * $_")


def _is_bounded(context: Context) -> bool:
    bounds = BOUNDS if context.exists(RANGES.path) else ()
    return any(RANGES.find(context, bound, blocks="max_blocks") for bound in bounds)


TRANSFORM = recipe(
    id="plugin-decode-buckets",
    summary="Warm up no decode bucket that is many times the KV cache",
    fault=(
        "With 100 cache blocks and 64 sequences of 8,192 tokens, warm-up runs a batch of 4,096 "
        "blocks. With a large model, it runs out of memory."
    ),
    why="The largest bucket is that of every sequence at full length, whatever the cache holds.",
    change=(
        "Warm-up stops at three times the cache, which leaves room for shared prefixes. A larger "
        "batch gets its bucket when it comes."
    ),
    retire="When the oldest supported plugin bounds them. Intel's main does.",
    not_needed="the plugin bounds its decode buckets by a multiple of the cache",
    files=(RANGES.path,),
    rules=[
        Unless(
            _is_bounded,
            Extend(RUNNER, "warm_up.buckets.BoundedBuckets"),
            Patch(
                RUNNER / "warmup_model",
                """
                - self.bucketing_manager.generate_decode_buckets()
                + self._generate_decode_buckets()
                """,
            ),
        ),
    ],
)

"""The plugin warms up decode buckets for far more blocks than the KV cache has."""

from forge import Context, Editor, Example, Transform

from ..rules.runner import RUNNER, RUNNER_FILE, mamba_layer_count

STRATEGY_FILE = "vllm_gaudi/extension/bucketing/exponential.py"
BOUNDS = ("$it = min($it, $blocks * $_)", "$it = $blocks if $_ else $blocks * $_")
READ_BY_HELPERS = {
    RUNNER: "bucketing_manager use_contiguous_pa interleaved_sliding_window",
    "vllm_gaudi.extension.bucketing.common.HPUBucketingManager": (
        "decode_buckets num_hpu_blocks num_speculative_tokens get_bucketing_strategy(self)"
    ),
    "vllm_gaudi.extension.bucketing.exponential": "ExponentialBucketingStrategy",
}


def rewrite(context: Context) -> None:
    if context.exists(STRATEGY_FILE) and _is_bounded(context.file(STRATEGY_FILE)):
        context.not_needed("the plugin bounds its decode buckets by a multiple of the cache")
        return
    file = context.file(RUNNER_FILE)
    warmup = file.function("HPUModelRunner.warmup_model")
    generate = file.one("self.bucketing_manager.generate_decode_buckets()", warmup)
    clamp = "$buckets.clamp_decode_buckets(self, self.$count > 0)"
    file.insert_after(generate.statement, clamp, count=mamba_layer_count(file))
    for owner, members in READ_BY_HELPERS.items():
        context.needs(owner, *members.split())


def _is_bounded(strategy: Editor) -> bool:
    ranges = strategy.function("ExponentialBucketingStrategy.get_decode_cfgs")
    return any(strategy.find(bound, ranges, blocks="max_blocks") for bound in BOUNDS)


TRANSFORM = Transform(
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
    example=Example(
        path=RUNNER_FILE,
        before="""
            import torch


            class HPUModelRunner:
                num_mamba_like_layers = 0

                def warmup_model(self):
                    self.bucketing_manager.generate_decode_buckets()
        """,
        after="""
            import torch
            from vllm._forge import buckets as forge_buckets


            class HPUModelRunner:
                num_mamba_like_layers = 0

                def warmup_model(self):
                    self.bucketing_manager.generate_decode_buckets()
                    forge_buckets.clamp_decode_buckets(self, self.num_mamba_like_layers > 0)
        """,
    ),
    files=(RUNNER_FILE, STRATEGY_FILE),
    rewrite=rewrite,
)

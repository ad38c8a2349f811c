"""With a small cache and a long context, warm-up's decode buckets stay near the cache's size."""

import contextlib
from unittest import mock

from . import expect
from ._stand_in import bare_runner

VARIABLES = {
    "VLLM_BUCKETING_FROM_FILE": "",
    "VLLM_BUCKETING_STRATEGY": "exp",
    "VLLM_CONTIGUOUS_PA": "false",
    "VLLM_FULL_WARMUP": "false",
}
_CACHE_BLOCKS = 100


class _BucketsAreMade(Exception):
    pass


def probe() -> None:
    from vllm_gaudi.extension.bucketing.common import HPUBucketingManager

    manager = HPUBucketingManager()
    manager.initialize(64, 1, 128, 2048, 8192)
    manager.num_hpu_blocks = _CACHE_BLOCKS
    runner = bare_runner(
        bucketing_manager=manager,
        enable_bucketing=True,
        block_size=128,
        attn_block_size=128,
        **dict.fromkeys(("num_gdn", "num_mamba_layers", "num_mamba_like_layers"), 0),
        **dict.fromkeys(("is_pooling_model", "unified_attn", "use_contiguous_pa"), False),
        interleaved_sliding_window=False,
    )
    # Warm-up turns to multimodal inputs once it has made its buckets.
    stop = mock.PropertyMock(side_effect=_BucketsAreMade)
    with (
        mock.patch.object(type(runner), "supports_mm_inputs", stop, create=True),
        contextlib.suppress(_BucketsAreMade),
    ):
        runner.warmup_model()
    most = max(blocks for _, _, blocks in manager.decode_buckets)
    # A plugin with a bound of its own rounds it up.
    is_near = _CACHE_BLOCKS <= most <= 4 * _CACHE_BLOCKS
    expect(is_near, f"warm-up decodes {most} blocks, and the cache has {_CACHE_BLOCKS}")

"""Keep the decode buckets that Intel's model runner warms up in proportion to the KV cache.

A bucket is a shape that the runner pads its batches to: requests, tokens of each, and blocks.
"""

import os
from typing import Any

# A batch lists a block once for each request that shares it, so it can list more than there are.
_SHARING = 3


def clamp_decode_buckets(runner: Any, has_mamba_layers: bool) -> None:
    """A batch above the limit still runs: the runner adds a bucket when it meets one."""
    manager = runner.bucketing_manager
    # These list blocks in units of their own, or in more than one table.
    is_plain = not (has_mamba_layers or runner.interleaved_sliding_window)
    if is_plain and not runner.use_contiguous_pa and _may_choose_buckets(manager):
        # Each draft token lists its request's blocks again.
        limit = manager.num_hpu_blocks * _SHARING * (1 + manager.num_speculative_tokens)
        buckets = manager.decode_buckets
        clamped = {(rows, n, min(blocks, max(limit, rows))) for rows, n, blocks in buckets}
        manager.decode_buckets = sorted(clamped)


def _may_choose_buckets(manager: Any) -> bool:
    """Not where the user lists them, or has promised that warm-up sees every shape."""
    from vllm_gaudi.extension.bucketing.exponential import ExponentialBucketingStrategy

    is_full = os.getenv("VLLM_FULL_WARMUP", "").strip().lower() in ("1", "true")
    if is_full or os.getenv("VLLM_BUCKETING_FROM_FILE"):
        return False
    return isinstance(manager.get_bucketing_strategy(), ExponentialBucketingStrategy)

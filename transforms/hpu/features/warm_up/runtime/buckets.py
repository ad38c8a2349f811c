"""Keep the decode buckets that the runner warms up in proportion to the KV cache."""

import os

from ....runtime.plugin.runner import Runner

# A batch lists a block once for each request that shares it, so it can list more than there are.
_SHARING = 3


class BoundedBuckets(Runner):
    def _generate_decode_buckets(self) -> None:
        """A batch above the limit still runs: the runner adds a bucket when it meets one."""
        manager = self.bucketing_manager
        manager.generate_decode_buckets()
        # These list blocks in units of their own, or in more than one table.
        is_plain = not (self.mamba_chunk_size or self.interleaved_sliding_window)
        if is_plain and not self.use_contiguous_pa and self._may_choose_buckets():
            # Each draft token lists its request's blocks again.
            limit = manager.num_hpu_blocks * _SHARING * (1 + manager.num_speculative_tokens)
            buckets = manager.decode_buckets
            clamped = {(rows, n, min(blocks, max(limit, rows))) for rows, n, blocks in buckets}
            manager.decode_buckets = sorted(clamped)

    def _may_choose_buckets(self) -> bool:
        """Not where the user lists them, or has promised that warm-up sees every shape."""
        from vllm_gaudi.extension.bucketing.exponential import ExponentialBucketingStrategy

        is_full = os.getenv("VLLM_FULL_WARMUP", "").strip().lower() in ("1", "true")
        if is_full or os.getenv("VLLM_BUCKETING_FROM_FILE"):
            return False
        strategy = self.bucketing_manager.get_bucketing_strategy()
        return isinstance(strategy, ExponentialBucketingStrategy)

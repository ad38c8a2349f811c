"""With a small cache and a long context, warm-up's decode buckets stay near the cache's size."""

import os

from ....verify.probes import expect
from ....verify.probes._scripted import bare_worker
from ._warm_up import warm_up

VARIABLES = {
    "VLLM_BUCKETING_FROM_FILE": "",
    "VLLM_CONTIGUOUS_PA": "false",
    "VLLM_FULL_WARMUP": "false",
}
_CACHE_BLOCKS = 100


def probe() -> None:
    # The default is exponential, which the plugin's tags spell differently.
    os.environ.pop("VLLM_BUCKETING_STRATEGY", None)
    limits = {"max_num_seqs": 64, "max_num_batched_tokens": 2048, "max_model_len": 8192}
    with bare_worker(enforce_eager=True, **limits) as worker:
        manager = worker.model_runner.bucketing_manager
        manager.num_hpu_blocks = _CACHE_BLOCKS
        worker.model_runner.skip_warmup = True  # it still makes the buckets
        warm_up(worker)
    most = max(blocks for _, _, blocks in manager.decode_buckets)
    # A plugin with a bound of its own rounds it up.
    is_near = _CACHE_BLOCKS <= most <= 4 * _CACHE_BLOCKS
    expect(is_near, f"warm-up decodes {most} blocks, and the cache has {_CACHE_BLOCKS}")

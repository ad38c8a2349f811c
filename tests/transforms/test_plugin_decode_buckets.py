import sys
from types import SimpleNamespace

import pytest

from forge import Status
from forge_transforms.hpu.features.warm_up.plugin_decode_buckets import RANGES, TRANSFORM
from forge_transforms.hpu.features.warm_up.runtime.buckets import BoundedBuckets
from tests.support.toy_plugin import run, runner_with

BUCKETS = [(1, 1, 64), (64, 1, 200), (64, 1, 1024), (64, 1, 4096), (512, 1, 4096)]


@pytest.mark.parametrize(
    ("bound", "status"),
    [
        ("min(most, max_blocks * 3)", Status.NOT_NEEDED),
        ("max_blocks if contiguous else max_blocks * 3", Status.NOT_NEEDED),
        ("min(max_blocks, most) if contiguous else most", Status.APPLIED),
    ],
)
def test_it_depends_on_the_plugins_own_bound(bound, status):
    strategy = f"""
        class ExponentialBucketingStrategy:
            def get_decode_cfgs(self, most, max_blocks, contiguous):
                most = {bound}
    """
    assert run(TRANSFORM, files={RANGES.path: strategy})[0].status is status


@pytest.fixture
def clamped(monkeypatch):
    exponential = SimpleNamespace(ExponentialBucketingStrategy=dict)
    monkeypatch.setitem(sys.modules, "vllm_gaudi.extension.bucketing.exponential", exponential)

    def clamp(drafts=0, strategy=dict, mamba=False, window=False, contiguous=False):
        manager = SimpleNamespace(decode_buckets=BUCKETS, get_bucketing_strategy=strategy)
        manager.num_hpu_blocks, manager.num_speculative_tokens = 100, drafts
        manager.generate_decode_buckets = lambda: None
        runner = runner_with(BoundedBuckets, bucketing_manager=manager, mamba_chunk_size=mamba)
        runner.interleaved_sliding_window, runner.use_contiguous_pa = window, contiguous
        runner._generate_decode_buckets()
        return manager.decode_buckets

    return clamp


def test_buckets_stop_at_three_caches_but_keep_a_block_for_each_row(clamped):
    assert clamped() == [(1, 1, 64), (64, 1, 200), (64, 1, 300), (512, 1, 512)]
    assert clamped(drafts=3)[-1] == (512, 1, 1200)


def test_what_is_not_clamped(clamped, monkeypatch):
    for case in ({"strategy": list}, {"mamba": True}, {"window": True}, {"contiguous": True}):
        assert clamped(**case) == BUCKETS
    monkeypatch.setenv("VLLM_FULL_WARMUP", "true")
    assert clamped() == BUCKETS

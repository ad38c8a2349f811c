from forge_transforms.hpu.porting.port_kv_cache import TRANSFORM
from forge_transforms.hpu.recipes import WORKER
from tests.support.toy_plugin import assert_drifts, forged


def test_the_description_passes_the_adapter():
    text = forged(TRANSFORM, WORKER)
    assert "initialize_kv_cache(self.adapter.caches(caches))" in text
    assert "class HPUWorker(Adapted, KeepsAllBlocks, WorkerBase):" in text


def test_a_class_that_is_gone_is_replaced_under_its_own_name():
    text = forged(TRANSFORM)
    assert "[CacheGroup([], AttentionSpec())]" in text
    assert "FullAttentionSpec" not in text


def test_a_worker_that_hands_the_description_over_another_way_is_drift():
    assert_drifts(TRANSFORM, "initialize_kv_cache(", "allocate(", "initialize_kv_cache")

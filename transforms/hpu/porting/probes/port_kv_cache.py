"""Each layer's cache holds the scheduler's blocks and one for padding, and no more."""

from ...verify.probes import expect
from ...verify.probes._support import only_if_ported
from ...verify.probes._tiny import BLOCKS, tiny_engine


def probe() -> None:
    only_if_ported()
    [caches] = tiny_engine("mistral").collective_rpc(lambda worker: worker.model_runner.kv_caches)
    blocks = [len(keys) / 128 for keys, *_ in caches]
    expect(blocks == [BLOCKS + 1] * 3, f"for {BLOCKS} blocks, the layers have {blocks}")
    expect(len({keys.data_ptr() for keys, *_ in caches}) == 3, "the layers share their memory")

"""With prefix caching off, blocks are freed in one pass, with one operation on the queue."""

from unittest import mock

from . import expect


def probe() -> None:
    from vllm.v1.core.block_pool import BlockPool

    pool = BlockPool(num_gpu_blocks=8, enable_caching=False, hash_block_size=16)
    first, shared, last = pool.get_new_blocks(3)
    shared.ref_cnt += 1
    queue = pool.free_block_queue
    pool.free_block_queue = spy = mock.Mock(wraps=queue)

    pool.free_blocks(iter([last, shared, pool.null_block, first]))

    operations = [name for name, _, _ in spy.method_calls]
    expect(operations == ["append_n"], f"without prefix caching, free_blocks calls {operations}")
    freed = [block.block_id for block in queue.get_all_free_blocks()[4:]]
    expect(freed == [last.block_id, first.block_id], f"free_blocks freed the blocks {freed}")
    expect(shared.ref_cnt == 1, f"a shared block is left with {shared.ref_cnt} references")

import pytest

from forge import Status
from forge_transforms.hpu.vllm_fixes.free_blocks import POOL, TRANSFORM
from tests.support.trees import assert_drifts, assert_unchanged, tidy


def test_one_queue_operation_is_evidence():
    code = """
        class BlockPool:
            def free_blocks(self, blocks, at_front=False):
                if at_front:
                    self.queue.prepend_n(blocks)
                else:
                    self.queue.append_n(blocks)
    """
    assert assert_unchanged(TRANSFORM, POOL, code).status is Status.NOT_NEEDED


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("prepend_n(cold)", "prepend_n(warm)", "one branch"),
        ("not block.block_hash", "is_cold(block)", "sorted by hash"),
        ("prepend_n", "push", "sorted by hash"),
    ],
)
def test_drift(old, new, expected):
    assert_drifts(TRANSFORM, {POOL: tidy(TRANSFORM.example.before).replace(old, new)}, expected)

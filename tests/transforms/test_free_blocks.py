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
        ("prepend_n(cold)", "prepend_n(warm)", "two lists"),
        ("not block.block_hash", "is_cold(block)", "two lists"),
        ("prepend_n", "push", "prepend_n"),
    ],
)
def test_drift(old, new, expected):
    assert_drifts(TRANSFORM, {POOL: tidy(TRANSFORM.example.before).replace(old, new)}, expected)

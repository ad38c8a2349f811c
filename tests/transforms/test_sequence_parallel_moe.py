from forge import Status
from forge_transforms.hpu.vllm_fixes.sequence_parallel_moe import CONFIG, TRANSFORM
from tests.support.trees import apply, assert_drifts, assert_unchanged


def method(result):
    return f"class ParallelConfig:\n    def use_sequence_parallel_moe(self): return {result}\n"


def test_the_condition_is_evidence():
    outcome = assert_unchanged(TRANSFORM, CONFIG, method("self.ep and self.data_parallel_size>1"))
    assert outcome.status is Status.NOT_NEEDED


def test_a_condition_that_does_not_bind_is_not():
    result = "self.ep or self.data_parallel_size > 1"
    text = apply(TRANSFORM, {CONFIG: method(result)})[1][CONFIG]
    assert f"return ({result}) and (self.data_parallel_size > 1 or not" in text


def test_drift():
    assert_drifts(TRANSFORM, {CONFIG: method("")}, "returns a condition")

from forge import Status
from forge_transforms.hpu.vllm_fixes.request_checks import PROCESSOR, TRANSFORM
from tests.support.trees import apply


def test_a_prompt_that_is_checked_elsewhere_is_drift():
    code = TRANSFORM.example.before.replace("self._validate_model_inputs", "validate")
    assert apply(TRANSFORM, {PROCESSOR: code})[0].status is Status.DRIFTED

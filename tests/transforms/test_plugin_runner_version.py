from forge import Status
from forge_transforms.hpu.features.batching.plugin_runner_version import TRANSFORM
from tests.support.trees import apply


def test_a_vllm_that_refuses_the_variable_does_not_get_it():
    example = TRANSFORM.example
    outcome, _ = apply(TRANSFORM, {example.path: example.before}, main_files={"vllm/envs.py": ""})
    assert outcome.status is Status.NOT_NEEDED

from forge import Status
from forge_transforms.hpu.features.models.plugin_minimax import MAPPING, MODEL, TRANSFORM
from tests.support.toy_plugin import forged, run


def test_the_function_gets_the_same_arguments():
    assert f'return {MAPPING}(self, "w1")' in forged(TRANSFORM, MODEL)


def test_a_model_that_calls_the_function_needs_nothing():
    assert (
        run(TRANSFORM, "Experts.make_expert_params_mapping", MAPPING)[0].status is Status.NOT_NEEDED
    )

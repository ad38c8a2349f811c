from forge_transforms.hpu.features.models.port_weights import TRANSFORM
from tests.support.porting import assert_example_drifts

PATH, BEFORE = TRANSFORM.example.path, TRANSFORM.example.before


def test_a_copy_that_is_not_known_stays():
    assert_example_drifts(TRANSFORM, "some", "other", "vLLM's steps after loading")

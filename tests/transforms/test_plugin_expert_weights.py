from forge import Status
from forge_transforms.hpu.features.experts.plugin_expert_weights import TRANSFORM
from tests.support.trees import apply, assert_drifts

PATH, BEFORE, AFTER = TRANSFORM.example.path, TRANSFORM.example.before, TRANSFORM.example.after


def test_a_router_that_asks_needs_nothing():
    assert apply(TRANSFORM, {PATH: AFTER})[0].status is Status.NOT_NEEDED


def test_a_router_without_a_layer_is_drift():
    assert_drifts(TRANSFORM, {PATH: BEFORE.replace("layer.top_k", "2")}, "from one layer")

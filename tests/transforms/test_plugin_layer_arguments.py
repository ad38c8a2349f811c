from types import SimpleNamespace as Object

import pytest
import torch

from forge_transforms.hpu.features.layers.runtime import checks
from forge_transforms.hpu.features.layers.runtime.arguments import checked
from forge_transforms.hpu.features.layers.runtime.known import Arguments


class Layer:
    def __init__(self, size, hint=False, cap=None, **more):
        self.size = size


KNOWN = Arguments("size", {"it only picks a kernel": "hint"})


@pytest.mark.parametrize("given", [{}, {"hint": True}, {"cap": None}, {"cap": 0}, {"new": None}])
def test_what_is_known_or_not_set_passes(given):
    with checked(Layer, KNOWN):
        assert Layer(4, **given).size == 4


@pytest.mark.parametrize("given", [{"cap": 30.0}, {"cap": torch.zeros(2)}, {"new": 0}])
def test_anything_else_is_refused_by_name(given):
    with (
        checked(Layer, KNOWN),
        pytest.raises(ValueError, match=f"Layer the argument `{next(iter(given))}`"),
    ):
        Layer(4, **given)
    assert Layer(4, **given).size == 4


def lacking(router="FusedTopKRouter", activation="silu", has_bias=False, **settings):
    unset = (
        "custom_routing_function apply_router_weight_on_input swiglu_alpha swiglu_beta swiglu_limit"
    )
    plain = dict.fromkeys(unset.split()) | {"scoring_func": "softmax", "top_k": 2}
    layer = Object(
        activation=Object(value=activation),
        moe_config=Object(has_bias=has_bias),
        **plain | settings,
    )
    return "; ".join(checks._of_experts(layer, type(router, (), {})()))


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"router": "HashRouter"}, "HashRouter"),
        ({"scoring_func": "sqrtsoftplus"}, "sqrtsoftplus"),
        ({"apply_router_weight_on_input": True}, "weigh their input"),
        ({"activation": "relu2_no_mul"}, "relu2_no_mul"),
        ({"has_bias": True}, "silu and biases"),
        ({"swiglu_limit": 10.0}, "swiglu_limit of 10.0"),
        ({"activation": "swigluoai", "has_bias": True, "swiglu_limit": 9.0}, "swiglu_limit"),
    ],
)
def test_a_value_that_gaudis_experts_lack_is_named(settings, said):
    assert lacking() == lacking(activation="swigluoai", has_bias=True, swiglu_limit=7.0) == ""
    assert said in lacking(**settings)

import torch

from forge import Status
from forge_transforms.hpu.runtime.expert_bias import NAME, loaded_too
from forge_transforms.hpu.vllm_fixes.expert_bias import LAYER, TRANSFORM
from tests.support.trees import assert_unchanged


def test_a_layer_that_loads_nothing_needs_nothing():
    assert assert_unchanged(TRANSFORM, LAYER, "class MoERunner: ...").status is Status.NOT_NEEDED


def test_the_bias_is_loaded_and_the_rest_goes_on():
    layer = torch.nn.ModuleDict({"router": torch.nn.ParameterDict({NAME: torch.zeros(2)})})
    load = loaded_too(lambda _, weights: [name for name, _ in weights])
    assert [*load(layer, [(NAME, torch.ones(2)), ("w1", None)])] == ["w1", f"router.{NAME}"]
    assert layer["router"][NAME].tolist() == [1, 1]

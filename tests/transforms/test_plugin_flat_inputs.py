import pytest
import torch

from forge_transforms.hpu.features.models.plugin_flat_inputs import TRANSFORM
from forge_transforms.hpu.features.models.runtime.flat_models import flatten_for_native
from forge_transforms.hpu.recipes import MIXER, ROTARY
from tests.support.toy_plugin import forged


def test_the_plugins_layers_take_one_row():
    assert "positions.numel()" in forged(TRANSFORM, ROTARY)
    assert "hidden.view" not in forged(TRANSFORM, MIXER)


def model(home):
    def forward(self, input_ids, positions, **_):
        self.seen = positions.tolist()
        return input_ids[..., None]

    forward.__module__ = home
    return type("Model", (torch.nn.Module,), {"forward": forward, "__module__": home})()


@pytest.mark.parametrize(
    ("home", "seen"),
    [
        ("vllm.model_executor.models.unheard_of", [0, 1, 7, 0]),
        ("vllm.model_executor.models.llama", [[0, 1], [7, -1]]),
        ("vllm_gaudi.models.own", [[0, 1], [7, -1]]),
    ],
)
def test_who_gets_one_row(home, seen):
    flatten_for_native(it := model(home))
    hidden = it(input_ids=torch.ones(2, 2), positions=torch.tensor([[0, 1], [7, -1]]))
    assert (it.seen, hidden.shape) == (seen, (2, 2, 1))

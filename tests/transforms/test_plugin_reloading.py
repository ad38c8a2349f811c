import pytest
from torch.nn import Linear, ModuleDict

from forge import Status
from forge_transforms.hpu.features.reloading.plugin_reloading import TRANSFORM
from forge_transforms.hpu.features.reloading.runtime import weights
from forge_transforms.hpu.recipes import WORKER
from tests.support.toy_plugin import forged, on_an_older_tag

pytestmark = pytest.mark.usefixtures("all_code_is_known")


def names(model):
    return [name for name, _ in model.named_parameters()]


def test_an_older_tag_keeps_its_own_code():
    assert on_an_older_tag(TRANSFORM) is Status.NOT_NEEDED


def test_the_worker_reloads_and_keeps_the_runners_defragmenter():
    text = forged(TRANSFORM, WORKER)
    assert ("class HPUWorker(Reloads, " in text, "Defragmenter" in text) == (True, False)


def test_the_wrappers_are_off_for_the_load_and_come_back_after_a_failure():
    adapted = ModuleDict({"base_layer": Linear(1, 1, bias=False)})
    model = ModuleDict({"layer": ModuleDict({"_orig_mod": ModuleDict({"up": adapted})})})
    with pytest.raises(KeyError, match=r"'layer\.up\.weight'"), weights._as_built(model):
        raise KeyError(*names(model))
    assert names(model) == ["layer._orig_mod.up.base_layer.weight"]

from types import SimpleNamespace
from unittest import mock

import pytest

from forge_transforms.hpu.features.lora.plugin_lora_management import TRANSFORM
from forge_transforms.hpu.features.lora.runtime.adapters import ManagesAdapters, PinsGiveWay
from forge_transforms.hpu.recipes import WORKER
from tests.support.toy_plugin import assert_drifts, forged, runner_with


def test_the_worker_gets_the_methods_and_its_runner_makes_room():
    text = forged(TRANSFORM, WORKER)
    assert "class HPUWorker(ManagesAdapters, WorkerBase):" in text
    assert "    PinsGiveWay,\n    HPUModelRunner," in text


def test_a_runner_that_activates_adapters_elsewhere_is_drift():
    assert_drifts(TRANSFORM, "set_active_adapters", "wish_for", "set_active_adapters")


@pytest.mark.parametrize(("registers", "left"), [(True, {}), (False, {1: "old"})])
def test_a_failed_load_removes_only_what_it_has_registered(registers, left):
    held = {1: "old"}

    def add_adapter(request):
        held.update({1: "broken"} if registers else {})
        raise RuntimeError("bad weights")

    manager = SimpleNamespace(add_adapter=add_adapter, remove_adapter=held.pop)
    manager._adapter_manager = SimpleNamespace(list_adapters=held.copy)
    runner = SimpleNamespace(lora_config=True, lora_manager=manager)
    with pytest.raises(RuntimeError, match="bad weights"):
        runner_with(ManagesAdapters, model_runner=runner).add_lora(SimpleNamespace(lora_int_id=1))
    assert held == left


@pytest.mark.parametrize(("needed", "pinned"), [([1], {1, 2}), ([3], {2}), ([1, 3], {1})])
def test_a_pin_gives_way_only_where_it_must(needed, pinned):
    slots = SimpleNamespace(pinned_items={1, 2}, capacity=2)
    manager = SimpleNamespace(_active_adapters=slots, _registered_adapters=slots)
    stock = type("Stock", (), {"set_active_loras": mock.Mock()})
    runner = runner_with(PinsGiveWay, stock, lora_manager=SimpleNamespace(_adapter_manager=manager))
    runner.input_batch = SimpleNamespace(lora_id_to_lora_request=dict.fromkeys(needed))
    runner.set_active_loras([], None)
    stock.set_active_loras.assert_called_once()
    assert slots.pinned_items == pinned

from types import SimpleNamespace

import pytest

from forge_transforms.hpu.plugin_fixes.plugin_lora_management import TRANSFORM, WORKER_FILE
from forge_transforms.hpu.rules.runner import RUNNER_FILE
from forge_transforms.hpu.runtime import adapters
from tests.support.trees import apply, assert_drifts, tidy

FILES = {
    WORKER_FILE: tidy(TRANSFORM.example.before),
    RUNNER_FILE: tidy("""
        class HPUModelRunner:
            def set_active_loras(self, wanted, mapping):
                self.lora_manager.set_active_adapters(wanted, mapping)
    """),
}


def test_the_runner_makes_room_and_gets_the_methods():
    _, texts = apply(TRANSFORM, FILES)
    assert "make_room(self)\n        self.lora_manager" in texts[RUNNER_FILE]
    assert "\n    def add_lora(self, lora_request):" in texts[RUNNER_FILE]


@pytest.mark.parametrize("path", FILES)
def test_a_method_of_the_plugins_own_drifts(path):
    files = FILES | {path: FILES[path] + "    def pin_lora(self): ...\n"}
    assert_drifts(TRANSFORM, files, "no method pin_lora")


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
        adapters.add(runner, SimpleNamespace(lora_int_id=1))
    assert held == left


@pytest.mark.parametrize(("needed", "pinned"), [([1], {1, 2}), ([3], {2}), ([1, 3], {1})])
def test_a_pin_gives_way_only_where_it_must(needed, pinned):
    slots = SimpleNamespace(pinned_items={1, 2}, capacity=2)
    manager = SimpleNamespace(_active_adapters=slots, _registered_adapters=slots)
    runner = SimpleNamespace(lora_manager=SimpleNamespace(_adapter_manager=manager))
    runner.input_batch = SimpleNamespace(lora_id_to_lora_request=dict.fromkeys(needed))
    adapters.make_room(runner)
    assert slots.pinned_items == pinned

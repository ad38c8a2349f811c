"""The engine's calls for LoRA adapters reach the manager of the plugin's runner."""

from unittest.mock import call

from ....verify.probes import expect
from ._adapters import adapter, with_adapters


def probe() -> None:
    with with_adapters() as script:
        worker, manager, seventh = script.worker, script.runner.lora_manager, adapter(7)
        try:
            worker.add_lora(seventh), worker.pin_lora(7), worker.remove_lora(7), worker.list_loras()
        except NotImplementedError:
            expect(False, "the worker cannot manage adapters, so --lora-modules does not start")
        wanted = call.add_adapter(seventh), call.pin_adapter(7), call.remove_adapter(7)
        for made in (*wanted, call.list_adapters()):
            expect(made in manager.mock_calls, f"the runner's manager did not get {made}")

        slots = manager._adapter_manager._active_adapters
        slots.pinned_items, slots.capacity = {3}, 1
        script.add("adapted", [10]).adapter = adapter(1)
        script.decode("adapted")
    expect(
        not slots.pinned_items, "a pinned adapter leaves a request no slot: the engine would end"
    )

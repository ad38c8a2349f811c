"""The engine's calls for LoRA adapters reach the manager of the plugin's runner."""

from types import SimpleNamespace
from unittest import mock

from . import expect
from ._stand_in import bare_runner


def probe() -> None:
    from vllm.lora.request import LoRARequest
    from vllm_gaudi.v1.worker.hpu_worker import HPUWorker

    manager, adapter = mock.MagicMock(), LoRARequest("adapter", 7, "nowhere")
    worker = object.__new__(HPUWorker)
    worker.model_runner = bare_runner(lora_config=True, lora_manager=manager)
    try:
        worker.add_lora(adapter), worker.pin_lora(7), worker.remove_lora(7), worker.list_loras()
    except NotImplementedError:
        expect(False, "the worker cannot manage adapters, so --lora-modules does not start")
    call = mock.call
    wanted = call.add_adapter(adapter), call.pin_adapter(7), call.remove_adapter(7)
    for made in (*wanted, call.list_adapters()):
        expect(made in manager.mock_calls, f"the runner's manager did not get {made}")

    slots = SimpleNamespace(pinned_items={3}, capacity=1)
    manager._adapter_manager = SimpleNamespace(_active_adapters=slots, _registered_adapters=slots)
    worker.model_runner.input_batch = SimpleNamespace(lora_id_to_lora_request={7: adapter})
    worker.model_runner.set_active_loras([adapter, None], None)
    expect(
        not slots.pinned_items, "a pinned adapter leaves a request no slot: the engine would end"
    )

"""Load, list, pin and remove LoRA adapters, so that a failure costs only that call."""

import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ....runtime.plugin.parts import LoraManager
from ....runtime.plugin.requests import LoraRequest
from ....runtime.plugin.runner import Runner, Worker

if TYPE_CHECKING:
    from vllm.lora.layers import LoRAMapping

logger = logging.getLogger(__name__)


class ManagesAdapters(Worker):
    def add_lora(self, lora_request: LoraRequest) -> bool:
        manager, id = self._lora_manager(), lora_request.lora_int_id
        before = manager._adapter_manager.list_adapters().get(id)
        try:
            return bool(manager.add_adapter(lora_request))
        except Exception:
            # Weights of the wrong shape fail on their way to the device, when vLLM has already
            # marked the adapter as active. A request for it would get half of them.
            if manager._adapter_manager.list_adapters().get(id) is not before:
                manager.remove_adapter(id)
            raise

    def remove_lora(self, lora_id: int) -> bool:
        return self._lora_manager().remove_adapter(lora_id)

    def pin_lora(self, lora_id: int) -> bool:
        return self._lora_manager().pin_adapter(lora_id)

    def list_loras(self) -> set[int]:
        return self._lora_manager().list_adapters()

    def _lora_manager(self) -> LoraManager:
        if not self.model_runner.lora_config:
            raise ValueError("LoRA is not enabled. Start with --enable-lora.")
        return self.model_runner.lora_manager


class PinsGiveWay(Runner):
    """The scheduler knows of no pins, and vLLM raises when they leave a step no slot."""

    def set_active_loras(
        self, lora_requests: Iterable[LoraRequest | None], lora_mapping: "LoRAMapping"
    ) -> None:
        needed = set(self.input_batch.lora_id_to_lora_request)
        loaded = self.lora_manager._adapter_manager
        for slots in (loaded._active_adapters, loaded._registered_adapters):
            pinned = slots.pinned_items
            while len(pinned | needed) > slots.capacity and pinned - needed:
                pinned.remove(unpinned := min(pinned - needed))
                logger.warning("LoRA adapter %d is unpinned: a request needs its slot.", unpinned)
        super().set_active_loras(lora_requests, lora_mapping)

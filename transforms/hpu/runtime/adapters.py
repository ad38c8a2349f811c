"""Load LoRA adapters for Intel's model runner, so that a failure costs only that call."""

import logging
from typing import Any

logger = logging.getLogger(__name__)


def manager_of(runner: Any) -> Any:
    if not runner.lora_config:
        raise ValueError("LoRA is not enabled. Start with --enable-lora.")
    return runner.lora_manager


def add(runner: Any, request: Any) -> bool:
    manager = manager_of(runner)
    before = manager._adapter_manager.list_adapters().get(request.lora_int_id)
    try:
        return bool(manager.add_adapter(request))
    except Exception:
        # Weights of the wrong shape fail on their way to the device, when vLLM has already
        # marked the adapter as active. A request for it would get half of them.
        if manager._adapter_manager.list_adapters().get(request.lora_int_id) is not before:
            manager.remove_adapter(request.lora_int_id)
        raise


def make_room(runner: Any) -> None:
    """The scheduler knows of no pins, and vLLM raises when they leave a step no slot."""
    needed = set(runner.input_batch.lora_id_to_lora_request)
    manager = runner.lora_manager._adapter_manager
    for cache in (manager._active_adapters, manager._registered_adapters):
        while len(cache.pinned_items | needed) > cache.capacity and cache.pinned_items - needed:
            unpinned = min(cache.pinned_items - needed)
            cache.pinned_items.remove(unpinned)
            logger.warning("LoRA adapter %d is unpinned: a request needs its slot.", unpinned)

"""A scripted worker with LoRA, whose manager loads nothing."""

import contextlib
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any
from unittest import mock

from ....verify.probes._scripted import Script, scripted

_LORA: dict[str, Any] = {"enable_lora": True, "max_loras": 2, "max_lora_rank": 1}


def adapter(number: int) -> Any:
    from vllm.lora.request import LoRARequest

    return LoRARequest(f"adapter-{number}", number, "nowhere")


@contextlib.contextmanager
def with_adapters(drafts: bool = False) -> Iterator[Script]:
    """The adapters 1 and 2 are in the slots, in this order."""
    with scripted(asynchronous=False, drafts=drafts, **_LORA) as script:
        slots = SimpleNamespace(pinned_items=set(), capacity=2)
        script.runner.lora_manager = mock.MagicMock()
        script.runner.lora_manager._adapter_manager.configure_mock(
            lora_index_to_id=[1, 2], _active_adapters=slots, _registered_adapters=slots
        )
        yield script

"""Load a request's LoRA adapter before it is taken: in a step, a failure ends the engine."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Protocol

from .refusing import refusal

Key = tuple[int, str]


class Adapter(Protocol):
    """`vllm.lora.request.LoRARequest`"""

    lora_int_id: int
    lora_name: str
    lora_path: str
    load_inplace: bool


def load(add_lora: Callable[[Adapter], bool], adapter: Adapter | None, loaded: set[Key]) -> None:
    if adapter and _is_new(adapter, loaded):
        with _noted(adapter, loaded):
            add_lora(adapter)


async def load_async(
    add_lora: Callable[[Adapter], Awaitable[bool]], adapter: Adapter | None, loaded: set[Key]
) -> None:
    if adapter and _is_new(adapter, loaded):
        with _noted(adapter, loaded):
            await add_lora(adapter)


def _is_new(adapter: Adapter, loaded: set[Key]) -> bool:
    is_known = (adapter.lora_int_id, adapter.lora_path) in loaded and not adapter.load_inplace
    return not is_known and _can_add()


@cache
def _can_add() -> bool:
    """Intel's worker has `add_lora` only once it is forged."""
    return (Path(__file__).parent / "plugin" / "lora" / "adapters.py").exists()


@contextmanager
def _noted(adapter: Adapter, loaded: set[Key]) -> Iterator[None]:
    from vllm.v1.engine.exceptions import EngineDeadError

    try:
        yield
    except EngineDeadError:
        raise
    except Exception as error:  # its type is lost on the way from the engine's process
        if "All items are pinned" not in str(error):  # in a step, a pin gives way
            reason = f"The LoRA adapter {adapter.lora_name!r} cannot be loaded: {error}"
            raise refusal(reason, "lora_request") from error
    loaded.add((adapter.lora_int_id, adapter.lora_path))

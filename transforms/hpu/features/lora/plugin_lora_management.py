"""The plugin's worker lacks the methods by which vLLM manages LoRA adapters."""

from ...recipes import RUNNER, WORKER, Expect, Extend, recipe

TRANSFORM = recipe(
    id="plugin-lora-management",
    summary="Load, list, pin and remove LoRA adapters through the engine",
    fault="`vllm serve --lora-modules` does not start: `add_lora` raises `NotImplementedError`.",
    why="The plugin loads an adapter only when a request brings it.",
    change=(
        "The worker gets the four methods. An adapter that fails to load is removed again, and a "
        "pin gives way when a request needs the slot."
    ),
    retire="When the plugin's worker has these methods.",
    rules=[
        Extend(WORKER, "lora.adapters.ManagesAdapters"),
        Extend(RUNNER, "lora.adapters.PinsGiveWay"),
        Expect(RUNNER / "set_active_loras", "self.lora_manager.set_active_adapters($*_)"),
    ],
)

"""vLLM's list of the classes that can wrap a layer for LoRA."""

from types import ModuleType


def replace_wrapper(lora_utils: ModuleType, old: type, new: type) -> None:
    """Keep the place in the list: the first that accepts a layer gets it."""
    wrappers = lora_utils._all_lora_classes
    replaced = type(wrappers)(new if cls is old else cls for cls in wrappers)
    vars(lora_utils)["_all_lora_classes"] = replaced

"""Find what Intel's plugin has replaced through its `patches.py`."""

import sys
from collections.abc import Iterator
from types import FunctionType

PATCHES = "vllm_gaudi.patches"
PATCHED_PACKAGES = ("torch", "transformers", "vllm")


def active_patches() -> list[str]:
    """The full names, in loaded modules, that are now bound to a function of that file."""
    if PATCHES not in sys.modules:
        return []
    return sorted(name for name, value in _members() if _is_patch(value))


def _members() -> Iterator[tuple[str, object]]:
    for path, module in list(sys.modules.items()):
        if path.partition(".")[0] not in PATCHED_PACKAGES:
            continue
        for name, value in list(getattr(module, "__dict__", {}).items()):
            yield f"{path}.{name}", value
            # Not isinstance, which would wake lazy objects by asking for their class.
            if issubclass(type(value), type) and value.__module__ == path:
                yield from ((f"{path}.{name}.{key}", item) for key, item in vars(value).items())


def _is_patch(value: object) -> bool:
    if type(value) is property:
        value = value.fget
    elif type(value) is staticmethod:
        value = value.__func__
    return type(value) is FunctionType and value.__globals__.get("__name__") == PATCHES

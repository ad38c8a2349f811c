"""Tell whether this process can have a Gaudi card, and if not, why."""

import sys
from importlib.util import find_spec

ABSENT = "No Gaudi card"
BUSY = "The Gaudi card is busy"
BROKEN = "The Gaudi card does not start"
# How Habana's library says that it counted cards and got none, and that it counted none.
_REFUSED, _NONE_COUNTED = "Device acquire failed", "No devices found"


def acquire() -> str | None:
    """Take a card until this process ends, or say why that is not possible."""
    try:
        import torch

        if not find_spec("habana_frameworks"):
            return f"{ABSENT}: Habana's library, habana_frameworks, is not installed"
        if "forge_hpu.simulator.habana" in sys.modules:
            return f"{ABSENT}: this command runs under the simulator, which hides any card"
        import habana_frameworks.torch  # noqa: F401

        hpu = torch.hpu  # type: ignore[attr-defined]
        if not hpu.is_available():  # which only counts the cards
            return f"{ABSENT}: torch.hpu.is_available() is false"
    except Exception as error:
        return why_refused(str(error)) or f"{ABSENT}: {type(error).__name__}: {error}"
    try:
        hpu.init()
    except Exception as error:
        return why_refused(str(error)) or f"{BROKEN}: {type(error).__name__}: {error}"
    return None


def why_refused(text: str) -> str | None:
    """The cause, if this error or log tells that a process was refused the card."""
    said = next((line.strip() for line in text.splitlines() if _REFUSED in line), None)
    if said is None:
        return None
    if _NONE_COUNTED in said:
        return f"{ABSENT}: {said}"
    return f"{BUSY}: another process seems to hold it, which `hl-smi` would show ({said})"


def headline(why: str) -> str:
    return why.partition(": ")[0]

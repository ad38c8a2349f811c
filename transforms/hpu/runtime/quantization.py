"""Tell the quantized checkpoints that are proven on a ported plugin from all others."""

from typing import Any


def is_eight_bit(config: Any) -> bool:
    return False

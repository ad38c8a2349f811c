"""Which files are native, and which belong to other hardware."""

import re
from functools import cache

_NATIVE = re.compile(r"\.so(\.\d+)*$|/vllm-rs$")
# `models/*/nvidia/` is not here: out-of-tree platforms take it by default.
_VENDOR = re.compile(
    r"""
    ^vllm/(platforms/(cuda|rocm|xpu)\.py | device_allocator/ | third_party/ | vllm_flash_attn/)
    | ^vllm/models/.+/(amd|xpu)/
    | /_?(xpu|rocm)_
    | /moriio/  # AMD's transport for KV caches
    """,
    re.VERBOSE,
)


def is_native(path: str) -> bool:
    return bool(_NATIVE.search(path))


@cache
def is_vendor_code(path: str) -> bool:
    """Code that Gaudi never runs. No transform and no audit looks at it."""
    return bool(_VENDOR.search(path))

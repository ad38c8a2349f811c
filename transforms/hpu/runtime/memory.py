"""Release cached memory. Gaudi's allocator does not answer torch's generic calls.

Elsewhere the original is looked up at call time, since vLLM itself replaces it in places.
"""

import torch

from .device import is_hpu


def release_platform_cache() -> None:
    from vllm.platforms import current_platform

    # A platform answers None for what it lacks.
    if (empty := current_platform.empty_cache) is not None:
        empty()


def release_cache() -> None:
    if is_hpu():
        release_platform_cache()
    else:
        torch.accelerator.empty_cache()


def release_cuda_cache() -> None:
    if is_hpu():
        release_platform_cache()
    else:
        torch.cuda.empty_cache()


def release_host_cache() -> None:
    # The host cache holds pinned memory, which vLLM does not use on Gaudi.
    if not is_hpu():
        torch.accelerator.empty_host_cache()


def release_cuda_host_cache() -> None:
    if not is_hpu():
        torch._C._host_emptyCache()  # type: ignore[attr-defined,unused-ignore]

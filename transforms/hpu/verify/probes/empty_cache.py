"""Shared code frees cached memory through the platform, never through torch's allocator."""

from collections.abc import Callable
from unittest import mock

import torch

from . import NotNeeded, expect
from ._support import has_module


def probe_clean_up() -> None:
    from vllm.distributed import cleanup_dist_env_and_memory

    _check("clean-up", cleanup_dist_env_and_memory, releases=1)
    # vLLM hides this one's absence behind a warning. Intel's plugin adds one that does nothing.
    if not hasattr(torch._C, "_host_emptyCache"):
        with mock.patch.object(torch._C, "_host_emptyCache", create=True) as missing:
            cleanup_dist_env_and_memory()
        expect(not missing.called, "clean-up empties a host cache that Gaudi lacks")


def probe_memory_profiling() -> None:
    from vllm.platforms import current_platform
    from vllm.utils import mem_utils

    def profile() -> None:
        with mem_utils.memory_profiling(mock.MagicMock(), 0):
            pass

    # Only the releasing is of interest, not the measuring.
    with (
        mock.patch.object(mem_utils, "MemoryProfilingResult"),
        mock.patch.object(torch.accelerator, "memory_stats", return_value={}),
        mock.patch.object(torch.accelerator, "reset_peak_memory_stats"),
        mock.patch.object(type(current_platform), "reset_peak_memory_stats", create=True),
    ):
        _check("memory profiling", profile, releases=2)


def probe_sampler_buffers() -> None:
    """The oldest releases spell this one with `torch.cuda`, which frees nothing on Gaudi."""
    if not has_module("vllm.v1.sample.ops.topk_topp_triton"):
        raise NotNeeded("this release has no such buffers")
    from vllm.v1.sample.ops.topk_topp_triton import reset_buffer_cache

    if not {"empty_cache", "release_cache"} & {*reset_buffer_cache.__code__.co_names}:
        raise NotNeeded("this release frees no memory with its buffers")
    _check("resetting the sampler's buffers", reset_buffer_cache, releases=1)


def _check(what: str, action: Callable[[], object], releases: int) -> None:
    """It works on the platform as it is, and calls the platform's `empty_cache` if there is one."""
    from vllm.platforms import current_platform

    action()
    with mock.patch.object(type(current_platform), "empty_cache", create=True) as empty_cache:
        action()
    expect(empty_cache.call_count >= releases, f"{what} bypasses the platform's empty_cache")

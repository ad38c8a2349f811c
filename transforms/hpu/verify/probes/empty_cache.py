"""Shared code frees cached memory through the platform, never through torch's allocator."""

from unittest import mock

from . import expect


def probe_clean_up() -> None:
    from vllm.distributed import cleanup_dist_env_and_memory

    cleanup_dist_env_and_memory()


def probe_platform_is_asked() -> None:
    from vllm.distributed import cleanup_dist_env_and_memory
    from vllm.platforms import current_platform

    with mock.patch.object(type(current_platform), "empty_cache", create=True) as empty_cache:
        cleanup_dist_env_and_memory()
    expect(empty_cache.called, "clean-up did not call the platform's empty_cache")

"""A vLLM platform that calls itself `hpu`, for when Intel's plugin is absent or switched off."""

from collections.abc import Callable
from typing import Any

import torch
from vllm.platforms.interface import Platform, PlatformEnum

# What the worker would ignore, each with the value at which that makes no difference.
_NEUTRAL = {
    "temperature": 0,
    "presence_penalty": 0,
    "frequency_penalty": 0,
    "repetition_penalty": 1,
    "bad_words": [],
    "prompt_logprobs": None,
    "structured_outputs": None,
}


class SimulatedHpuPlatform(Platform):  # type: ignore[misc]
    _enum = PlatformEnum.OOT
    device_name = device_type = "hpu"
    dispatch_key = "HPU"
    dist_backend = "gloo"
    simple_compile_backend = "hpu_backend"

    @classmethod
    def import_kernels(cls) -> None:
        """There are no native kernels."""

    @classmethod
    def get_attn_backend_cls(cls, *args: object, **kwargs: object) -> str:
        return f"{__package__}.attention.Backend"

    @classmethod
    def get_device_name(cls, device_id: int = 0) -> str:
        return "simulated HPU"

    @classmethod
    def get_device_total_memory(cls, device_id: int = 0) -> int:
        return int(torch.hpu.mem_get_info()[1])  # type: ignore[attr-defined]

    @classmethod
    def manual_seed_all(cls, seed: int) -> None:
        """The device shares the CPU's generator."""

    @classmethod
    def is_pin_memory_available(cls) -> bool:
        return False

    @classmethod
    def use_sync_weight_loader(cls) -> bool:
        return True

    @classmethod
    def make_synced_weight_loader(cls, loader: Callable[..., Any]) -> Callable[..., Any]:
        def load_and_wait(*args: object, **kwargs: object) -> Any:
            try:
                return loader(*args, **kwargs)
            finally:
                torch.hpu.synchronize()  # type: ignore[attr-defined]

        return load_and_wait

    @classmethod
    def check_and_update_config(cls, vllm_config: Any) -> None:
        from vllm.config import CompilationMode

        if vllm_config.parallel_config.worker_cls == "auto":
            vllm_config.parallel_config.worker_cls = f"{__package__}.worker.Worker"
        vllm_config.compilation_config.mode = CompilationMode.NONE
        cache = vllm_config.cache_config
        cache.block_size = cache.block_size or 16  # older releases leave it to the platform
        cache.enable_prefix_caching = False  # keys and values aren't paged
        vllm_config.scheduler_config.async_scheduling = False

    @classmethod
    def validate_request(cls, *args: object, **kwargs: object) -> None:
        from vllm import SamplingParams
        from vllm.exceptions import VLLMValidationError

        for params in (*args, *kwargs.values()):  # their order differs between releases
            if isinstance(params, SamplingParams):
                for name, neutral in _NEUTRAL.items():
                    if getattr(params, name) != neutral:
                        message = f"the simulator's own worker needs {name}={neutral}"
                        raise VLLMValidationError(message, parameter=name)

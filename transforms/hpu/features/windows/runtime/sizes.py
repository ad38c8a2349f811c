"""The size of a sliding window, as the layers have it. The config may not show it, or another."""

from typing import Any

from ....runtime.plugin.configs import Config
from ....runtime.plugin.runner import Runner


def windows(config: Config) -> set[int]:
    """Those that hide anything."""
    sizes = {it.sliding_window for it in _windowed(config)}
    return {size for size in sizes if size < config.model_config.max_model_len}


def take_from_layers(runner: Runner) -> None:
    """The runner, and what it builds from the config after this, mask for the layers' window."""
    config = runner.vllm_config
    if runner.is_pooling_model:
        return
    sizes = windows(config)
    for kernels in _windowed(config):
        if kernels.sliding_window not in sizes:
            kernels.sliding_window = None
    if len(sizes) == 1 and not runner.use_merged_prefill:
        [size] = sizes
        config.cache_config.sliding_window = size
        config.model_config.hf_text_config.sliding_window = size
        runner.sliding_window, runner.interleaved_sliding_window = size, True


def _windowed(config: Config) -> list[Any]:
    layers = config.compilation_config.static_forward_context.values()
    kernels = (getattr(it, "impl", None) for it in layers)
    return [it for it in kernels if getattr(it, "sliding_window", None)]

"""What several probes need."""

import contextlib
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from . import NotNeeded

# Habana's library adds this module to torch, so type checkers don't know it.
hpu: Any = getattr(torch, "hpu", None)


def has_module(name: str) -> bool:
    try:
        return find_spec(name) is not None
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):  # a parent package is missing
            return False
        raise


def only_if_ported() -> None:
    vllm, plugin = ([*map(int, version(it).split(".")[:2])] for it in ("vllm", "vllm-gaudi"))
    if vllm <= plugin:
        raise NotNeeded("the plugin was made for this vLLM")


@contextlib.contextmanager
def worker_context(config: Any = None, **settings: object) -> Iterator[Any]:
    """Inside, vLLM's layers can be built as in a worker, on one device. Gives the `VllmConfig`."""
    from vllm.config import VllmConfig, set_current_vllm_config
    from vllm.distributed import ensure_model_parallel_initialized, init_distributed_environment

    config = config or VllmConfig(**settings)
    with tempfile.TemporaryDirectory() as folder, set_current_vllm_config(config):
        init_distributed_environment(1, 0, f"file://{folder}/store", 0, "gloo")
        ensure_model_parallel_initialized(1, 1)
        with torch.device("hpu"):
            yield config


def inspect_models_here() -> None:
    """vLLM looks at each new architecture in another interpreter, which costs a whole import."""
    from vllm.model_executor.models import registry

    registry._run_in_subprocess = lambda look: look()


OLDER_TAG = "forge mends this only in the plugin's newest tag"


def has_older_tag() -> bool:
    plugin = find_spec("vllm_gaudi")
    folders = plugin and plugin.submodule_search_locations
    return not any(Path(it, "models", "minimax_m3.py").exists() for it in folders or ())


def only_on_the_newest_tag() -> None:
    if has_older_tag():
        raise NotNeeded(OLDER_TAG)

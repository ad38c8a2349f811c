"""On a vLLM later than the plugin's own, refuse by name the features that have no port."""

import importlib
import logging
import os
from collections.abc import Collection, Iterator
from typing import NoReturn

from ....runtime.plugin.configs import Config
from ...offloading.runtime import connectors
from ...quantization.runtime import mxfp4, packed_schemes
from ...quantization.runtime.schemes import is_eight_bit

_EIGHT_BITS = "FP8 and W8A8 checkpoints"
_broken: dict[str, Exception] = {}


def load(feature: str, module: str) -> None:
    """A module that fails must not stop the models that don't need it."""
    try:
        importlib.import_module(module)
    except Exception as error:
        _broken[feature] = error
        logging.getLogger("vllm").warning("Gaudi's %s did not load: %r", feature, error)


def refuse(feature: str, release: str) -> NoReturn:
    raise ValueError(
        f"Not supported on Gaudi with this vLLM: {feature}. "
        f"The newest vLLM for which the plugin has that is {release}."
    ) from _broken.get(feature)


def check_quantization(method: str, release: str) -> None:
    if method not in ("fp8", "compressed-tensors", *mxfp4.METHODS, *packed_schemes.METHODS):
        refuse(f"other quantization ({method})", release)


def check_config(config: Config, release: str, overridden: Collection[str]) -> None:
    if config.model_config is not None:
        mxfp4.load_as_unquantized(config)
        for feature in _never_had(config):
            raise ValueError(f"Not supported on Gaudi: {feature}.")
        for feature in (*_of_settings(config), *_of_model(config, overridden)):
            refuse(feature, release)


def _never_had(config: Config) -> Iterator[str]:
    """What vLLM has gained since the plugin's own release."""
    if getattr(config.parallel_config, "enable_fault_tolerance", False):
        yield "fault tolerance"
    # Such weights are in the form of vLLM's kernels, and the plugin would convert them again.
    is_shared = config.load_config.load_format in ("ipc_cache", "model_share")
    if is_shared or getattr(config, "model_share_config", None):
        yield "weights shared between processes"


def _of_settings(config: Config) -> Iterator[str]:
    if others := connectors.unported(config):
        yield f"KV connectors ({', '.join(others)})"
    if os.environ.get("QUANT_CONFIG"):
        yield "other quantization (QUANT_CONFIG)"


def _of_model(config: Config, overridden: Collection[str]) -> Iterator[str]:
    model = config.model_config
    has_media = model.multimodal_config and not model.multimodal_config.language_model_only
    # The config of a part of a model may have no architecture, and then vLLM cannot tell this.
    has_latents = model.architectures and model.use_mla
    needs = {"hybrid models": model.is_hybrid, "MLA": has_latents, "multimodal models": has_media}
    yield from (name for name, is_needed in needs.items() if is_needed and name in _broken)
    yield from (f"model overrides ({name})" for name in model.architectures if name in overridden)
    if model.quantization not in (None, *packed_schemes.METHODS):
        if not is_eight_bit(config):
            yield f"other quantization (this kind of {model.quantization})"
        if _EIGHT_BITS in _broken:
            yield _EIGHT_BITS

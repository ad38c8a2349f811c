"""Keep functions away from Gaudi's compiler, which takes no symbolic shapes."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch

from .device import is_hpu


def unless_hpu(model: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`torch.compile`, except that on Gaudi the function or module runs as it is written."""
    if model is None:
        return functools.partial(unless_hpu, **options)
    if not inspect.isroutine(model):  # a wrapper would hide a module's weights
        return model if is_hpu() else torch.compile(model, **options)
    compiled = torch.compile(model, **options)

    # A decorator runs during import, which is too early to ask for the platform.
    @functools.wraps(model)
    def call(*args: Any, **kwargs: Any) -> Any:
        return (model if is_hpu() else compiled)(*args, **kwargs)

    return call

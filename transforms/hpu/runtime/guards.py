"""Skip Dynamo's guards under VLLM_FULL_WARMUP, but only for shapes that have passed them once."""

import functools
from collections.abc import Callable
from typing import Any

import torch


def allow_skipping(runner: Any) -> None:
    runner._forge_checked_shapes = set()


def skipped_when_checked(forward: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(forward)
    def call(runner: Any, *args: Any, **kwargs: Any) -> Any:
        checked = getattr(runner, "_forge_checked_shapes", None)
        if checked is None:
            return forward(runner, *args, **kwargs)
        shapes = _shapes([*args, *kwargs.values()])
        with torch.compiler.set_stance(skip_guard_eval_unsafe=shapes in checked):
            result = forward(runner, *args, **kwargs)
        checked.add(shapes)
        return result

    return call


def _shapes(value: Any) -> Any:
    """All of the inputs that a graph may be specialised on."""
    if isinstance(value, torch.Tensor):
        return value.shape
    if isinstance(value, list):
        return tuple(map(_shapes, value))
    if isinstance(value, dict):
        return _shapes(list(value.values()))
    if hasattr(value, "__dataclass_fields__"):
        return _shapes(vars(value))
    return value if isinstance(value, int) else value is None

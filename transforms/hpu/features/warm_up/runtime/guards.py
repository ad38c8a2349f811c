"""Skip Dynamo's guards under VLLM_FULL_WARMUP, but only for shapes that have passed them once."""

from collections.abc import Hashable
from dataclasses import is_dataclass
from typing import Any

import torch

from ....runtime.plugin.runner import Runner


class CheckedShapes(Runner):
    _checked_shapes: set[Hashable] | None = None

    def _allow_skipping_guards(self) -> None:
        self._checked_shapes = set()

    def _maybe_compile(self, *args: Any, **kwargs: Any) -> None:
        from vllm_gaudi.extension.kernels import rms_norm

        rms_norm()  # or the first graph would load this kernel, and hold only until it has
        super()._maybe_compile(*args, **kwargs)

    def _execute_model_generic(self, *args: Any, **kwargs: Any) -> object:
        if self._checked_shapes is None:
            return super()._execute_model_generic(*args, **kwargs)
        shapes = _shapes([*args, *kwargs.values()])
        with torch.compiler.set_stance(skip_guard_eval_unsafe=shapes in self._checked_shapes):
            result = super()._execute_model_generic(*args, **kwargs)
        self._checked_shapes.add(shapes)
        return result


def _shapes(value: object) -> Hashable:
    """All of the inputs that a graph may be specialised on."""
    if isinstance(value, torch.Tensor):
        return value.shape
    if isinstance(value, list):
        return tuple(map(_shapes, value))
    if isinstance(value, dict):
        return _shapes(list(value.values()))
    if is_dataclass(value):
        return _shapes(vars(value))
    return value if isinstance(value, int) else value is None

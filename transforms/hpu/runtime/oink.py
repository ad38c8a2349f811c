"""Reach the `oink::` RMSNorm operators on Gaudi.

They are looked up at each call, so a provider may register them at any time. Without one,
Habana's fused kernel does their work. It is not registered as theirs, which would shut out a
provider that comes later.
"""

import sys
from itertools import pairwise
from typing import Any, TypeVar

import torch
from torch import Tensor

from .device import is_hpu

Priorities = TypeVar("Priorities")
Normalised = Tensor | tuple[Tensor, Tensor]

_PROVIDER = "oink"
_OPERATORS = ("rms_norm", "fused_add_rms_norm")
_ROW_ALIGNMENT = {torch.float16: 16, torch.bfloat16: 16, torch.float32: 8}  # 256 bits


def rmsnorm(x: Tensor, weight: Tensor, epsilon: float) -> Tensor:
    result: Tensor
    if hasattr(torch.ops.oink, "rmsnorm") or not is_hpu():
        result = torch.ops.oink.rmsnorm(x, weight, epsilon)
    else:
        from habana_frameworks.torch.hpex.normalization import FusedRMSNorm

        result = FusedRMSNorm.apply(x[None], weight, epsilon)[0]  # it takes three dimensions
    return result


def fused_add_rms_norm(x: Tensor, residual: Tensor, weight: Tensor, epsilon: float) -> None:
    if hasattr(torch.ops.oink, "fused_add_rms_norm") or not is_hpu():
        torch.ops.oink.fused_add_rms_norm(x, residual, weight, epsilon)
    else:
        x.copy_(rmsnorm(residual.add_(x), weight, epsilon))


def can_view_as_2d(x: Tensor) -> bool:
    """Whether `x.view(-1, x.shape[-1])` works, for a tensor of two dimensions or more."""
    if x.dim() < 2 or x.numel() == 0:
        return x.dim() >= 2 and x.size(-1) > 0
    leading = [dim for dim in range(x.dim() - 1) if x.size(dim) != 1]
    return all(x.stride(a) == x.stride(b) * x.size(b) for a, b in pairwise(leading))


def preferred_if_requested(priorities: Priorities) -> Priorities:
    if _is_requested():
        for name in _OPERATORS:
            if hasattr(priorities, name):
                setattr(priorities, name, [_PROVIDER, *getattr(priorities, name)])
    return priorities


def install_priorities(config: Any) -> None:
    """What vLLM's base worker does, but only for someone who asked for oink."""
    priorities = getattr(getattr(config, "kernel_config", None), "ir_op_priority", None)
    is_asked_for = any(_PROVIDER in getattr(priorities, name, ()) for name in _OPERATORS)
    # Releases without `set_default` install them for each forward pass.
    if priorities and is_asked_for and hasattr(priorities, "set_default"):
        priorities.set_default()


def dispatched(layer: Any, x: Tensor, residual: Tensor | None) -> Normalised | None:
    """The layer's result through vLLM's dispatch; None where that would not pick oink."""
    operators = getattr(sys.modules.get("vllm.ir"), "ops", None)
    operator = getattr(operators, _OPERATORS[residual is not None], None)
    if operator is None:
        return direct(layer, x, residual)
    if _PROVIDER not in operator.get_priority():
        return None
    inputs = (x,) if residual is None else (x.reshape(residual.shape), residual)
    weight = layer.weight if layer.has_weight else None
    arguments = (*inputs, weight, layer.variance_epsilon, layer.variance_size_override)
    chosen = operator.dispatch(*arguments)
    if chosen.provider != _PROVIDER:
        return None
    result: Normalised = chosen.impl_fn(*arguments)
    return result if residual is None else (result[0].reshape(x.shape), result[1])


def direct(layer: Any, x: Tensor, residual: Tensor | None) -> Normalised | None:
    """The same for releases that have no dispatch, under the conditions of their CUDA path."""
    if not (_is_requested() and layer.has_weight and layer.variance_size_override is None):
        return None
    weight, epsilon, width = layer.weight, layer.variance_epsilon, x.size(-1)
    if not (weight.is_contiguous() and _is_eligible(x, weight)):
        return None
    if residual is None:
        return rmsnorm(x.view(-1, width), weight, epsilon).view(x.shape)
    if residual.shape != x.shape or not (
        residual.is_contiguous() and _is_eligible(residual, weight)
    ):
        return None
    fused_add_rms_norm(x.view(-1, width), residual.view(-1, width), weight, epsilon)
    return x, residual


def _is_eligible(x: Tensor, weight: Tensor) -> bool:
    if x.dtype != weight.dtype or x.dtype not in _ROW_ALIGNMENT or not can_view_as_2d(x):
        return False
    row, column = x.view(-1, x.size(-1)).stride()
    return column == 1 and row % _ROW_ALIGNMENT[x.dtype] == 0


def _is_requested() -> bool:
    from vllm import envs

    return bool(envs.VLLM_USE_OINK_OPS) and is_hpu()

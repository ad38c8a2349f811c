"""A provider of the `oink::` operators that counts its calls, and a check of what a layer gives."""

import os
from typing import Any

import torch

from . import CannotRun, expect

WIDTH = 64
EPSILON = 1e-6
BOTH = ["rmsnorm", "fused_add_rms_norm"]

# torch drops a library's operators when the library is collected.
_libraries: list[object] = []


def opt_in(wanted: bool = True) -> None:
    os.environ["VLLM_USE_OINK_OPS"] = str(int(wanted))


def register() -> list[str]:
    """Register both operators. Each call appends the operator's name to the list."""
    if hasattr(torch.ops.oink, "rmsnorm"):
        raise CannotRun(
            "oink::rmsnorm is already registered: leave its provider out of VLLM_PLUGINS"
        )
    calls = []

    def rmsnorm(x: torch.Tensor, weight: torch.Tensor, eps: float) -> torch.Tensor:
        calls.append("rmsnorm")
        expect(x.dim() == 2, f"oink::rmsnorm was given {x.dim()} dimensions")
        return _normalised(x, weight, eps)

    def fused(x: torch.Tensor, residual: torch.Tensor, weight: torch.Tensor, eps: float) -> None:
        calls.append("fused_add_rms_norm")
        x.copy_(_normalised(residual.add_(x), weight, eps))

    library: Any = torch.library.Library("oink", "FRAGMENT")  # type: ignore[no-untyped-call]
    library.define("rmsnorm(Tensor x, Tensor weight, float eps) -> Tensor")
    library.define("fused_add_rms_norm(Tensor(a!) x, Tensor(b!) r, Tensor weight, float eps) -> ()")
    library.impl("rmsnorm", rmsnorm, "CompositeExplicitAutograd")
    library.impl("fused_add_rms_norm", fused, "CompositeExplicitAutograd")
    _libraries.append(library)
    return calls


@torch.inference_mode()
def run_layer(layer_class: Any, width: int = WIDTH) -> None:
    """Call such a layer without a residual and then with one, and check its results."""
    layer = layer_class(width, EPSILON)
    weight = layer.weight.copy_(torch.linspace(0.5, 1.5, width))
    x, residual = torch.randn(2, 2, 3, width, device="hpu")
    wanted = _normalised(x, weight), _normalised(x + residual, weight), x + residual
    results = layer(x.clone()), *layer(x.clone(), residual.clone())
    for result, right in zip(results, wanted, strict=True):
        expect(torch.allclose(result, right, atol=1e-3), "RMSNorm gave a wrong result")


def _normalised(x: torch.Tensor, weight: torch.Tensor, eps: float = EPSILON) -> torch.Tensor:
    wide = x.float()
    return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + eps)).to(x.dtype) * weight

"""After opting in, eligible RMSNorm inputs reach the `oink::` operators on HPU. No others do."""

import contextlib
import importlib
import itertools
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch

from . import NotNeeded, expect
from ._oink import BOTH, opt_in, register, run_layer
from ._support import has_module, worker_context

HOMES = ("vllm.kernels.oink_ops", "vllm.model_executor.layers.layernorm")


def probe_variable() -> None:
    opt_in()
    with _rms_norm() as layer:
        calls = register()  # long after vLLM has imported its kernels
        run_layer(layer)
        expect(calls == BOTH, f"with VLLM_USE_OINK_OPS=1, the oink calls were {calls}")
        run_layer(layer, width=12)  # rows that are not a multiple of 256 bits
        expect(calls == BOTH, "an ineligible input reached oink")


def probe_explicit_priority() -> None:
    if not has_module("vllm.kernels.oink_ops"):
        raise NotNeeded("this release has no operator priorities")
    opt_in(False)
    calls = register()
    with _rms_norm(kernel_config=_preferring_oink()) as layer:
        run_layer(layer)
    expect("rmsnorm" in calls, "oink::rmsnorm is not called even when it has priority")


def probe_without_opting_in() -> None:
    opt_in(False)
    calls = register()
    with _rms_norm() as layer:
        run_layer(layer)
    expect(not calls, "oink was called, though nobody opted in")


def probe_supplied_by_habana() -> None:
    from habana_frameworks.torch.hpex.normalization import FusedRMSNorm

    opt_in()
    spy = mock.patch.object(FusedRMSNorm, "apply", wraps=FusedRMSNorm.apply)
    with spy as apply, _rms_norm() as layer:
        run_layer(layer)
    expect(apply.call_count == 2, "with no oink provider, Habana's FusedRMSNorm is not used")


def probe_viewable_layouts() -> None:
    homes = [importlib.import_module(name) for name in HOMES if has_module(name)]
    tests = [home._can_view_as_2d for home in homes if hasattr(home, "_can_view_as_2d")]
    expect(tests, "_can_view_as_2d has moved")
    for can_view, x in itertools.product(tests, _layouts()):
        expect(
            bool(can_view(x)) == _views(x),
            f"_can_view_as_2d is wrong for shape {tuple(x.shape)} with strides {x.stride()}",
        )


def _preferring_oink() -> Any:
    from vllm.config.kernel import IrOpPriorityConfig, KernelConfig

    return KernelConfig(ir_op_priority=IrOpPriorityConfig(rms_norm=["oink"]))


@contextlib.contextmanager
def _rms_norm(**settings: object) -> Iterator[Any]:
    """vLLM's own layer, with the priorities that a worker would install."""
    from vllm.model_executor.layers.layernorm import RMSNorm

    with worker_context(**settings) as config:
        priorities = getattr(config.kernel_config, "ir_op_priority", None)
        with priorities.set_priority() if priorities else contextlib.nullcontext():
            yield type("UnreplacedRMSNorm", (RMSNorm,), {})  # plugins replace layers by name


def _layouts() -> Iterator[torch.Tensor]:
    memory = torch.empty(1024, device="cpu")
    for shape in itertools.product((1, 2), (1, 2), (1, 3), (16,)):
        for strides in itertools.product((48, 96, 192), (16, 48, 96), (16, 32), (1, 2)):
            yield memory.as_strided(shape, strides)
            yield memory.as_strided(shape[1:], strides[1:])


def _views(x: torch.Tensor) -> bool:
    try:
        x.view(-1, x.shape[-1])
    except RuntimeError:
        return False
    return True

"""What a weight loader must do once vLLM has recorded its layer for reloading."""

import gc
import weakref
from collections.abc import Callable
from typing import Any
from unittest import mock

import torch

from . import expect
from ._support import hpu


class Layer(torch.nn.Module):
    """Remembers what its loader was given."""

    weight: Any

    def __init__(self, make_weight: Callable[["Layer"], torch.nn.Parameter]) -> None:
        super().__init__()
        self.loaded: list[torch.Tensor] = []
        self.weight = make_weight(self)

    def load(self, param: torch.Tensor, loaded_weight: torch.Tensor) -> None:
        self.loaded.append(loaded_weight)


def vllm_parameter(loader: Callable[..., Any]) -> Any:
    from vllm.model_executor.parameter import BasevLLMParameter

    return BasevLLMParameter(data=torch.zeros(2), weight_loader=loader)


def expect_collected(make_layer: Callable[[], torch.nn.Module], kind: str) -> None:
    from vllm.model_executor.model_loader.reload import record_metadata_for_reloading

    layer = make_layer()
    record_metadata_for_reloading(layer)
    alive = weakref.ref(layer)
    del layer
    gc.collect()
    expect(alive() is None, f"a deleted layer {kind} stays in memory, with its weights")


def expect_restored(make_layer: Callable[[], Layer], kind: str) -> torch.Tensor:
    """Load ones through a restored loader, and give what arrived in the layer."""
    from vllm.model_executor.model_loader.reload import layerwise, meta
    from vllm.platforms import current_platform

    layer, other = make_layer(), make_layer()
    layerwise.record_metadata_for_reloading(torch.nn.ModuleList([layer, other]))
    meta.restore_layer_on_meta(layer, layerwise.get_layerwise_info(layer))
    with mock.patch.object(hpu, "synchronize", wraps=hpu.synchronize) as synchronize:
        layer.weight.weight_loader(layer.weight, torch.ones(2))
    expect(layer.loaded and not other.loaded, f"a restored loader {kind} misses its layer")
    if current_platform.use_sync_weight_loader():
        expect(synchronize.called, f"a restored loader {kind} no longer synchronises")
    named = hasattr(layer.weight.weight_loader, "__name__")
    expect(named, f"a restored loader {kind} has no __name__, which reloading reads")
    return layer.loaded[0]

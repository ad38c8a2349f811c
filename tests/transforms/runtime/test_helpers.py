"""The small runtime modules, over a stand-in for vLLM's platform."""

import gc
import sys
import weakref
from functools import partial
from types import SimpleNamespace
from unittest import mock

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from forge_transforms.hpu.features.lora.runtime.wrappers import replace_wrapper
from forge_transforms.hpu.runtime import (
    compiling,
    layer_types,
    loaders,
    lora,
    memory,
    oink,
    streams,
)


@pytest.fixture
def platform(monkeypatch):
    current = SimpleNamespace(device_type="hpu", empty_cache=None)
    monkeypatch.setitem(sys.modules, "vllm.platforms", SimpleNamespace(current_platform=current))
    return current


def test_empty_cache_asks_the_platform_on_gaudi_and_torch_elsewhere(platform):
    with mock.patch("torch.accelerator.empty_cache") as original:
        memory.release_cache()
        platform.empty_cache = mock.Mock()
        memory.release_cache()
        assert (platform.empty_cache.call_count, original.call_count) == (1, 0)
        platform.device_type = "cuda"
        memory.release_cache()
        assert (platform.empty_cache.call_count, original.call_count) == (1, 1)


def test_a_function_is_compiled_unless_it_is_called_on_gaudi(platform):
    def written(x, *, y):
        return x + y

    with mock.patch("torch.compile") as compile:
        function = compiling.unless_hpu(dynamic=True)(written)
    compile.assert_called_once_with(written, dynamic=True)
    assert (function(1, y=2), function.__name__) == (3, "written")
    platform.device_type = "cuda"
    assert function(1, y=2) is compile.return_value(1, y=2)


def test_a_module_stays_a_module(platform):
    module = torch.nn.Identity()
    with mock.patch("torch.compile") as compile:
        assert compiling.unless_hpu(module, dynamic=True) is module
        platform.device_type = "cuda"
        assert compiling.unless_hpu(module, dynamic=True) is compile.return_value


def test_streams_come_from_gaudis_module_only_there(platform):
    with mock.patch("torch.hpu", create=True) as hpu:
        streams.generic.Event(device="hpu")
        streams.cuda.wait_for("event")
        streams.cuda.wait_for(None)
        assert hpu.mock_calls == [
            mock.call.Event(enable_timing=False),
            mock.call.current_stream(),
            mock.call.current_stream().wait_event("event"),
        ]
    platform.device_type = "cuda"
    assert (streams.cuda.Stream, streams.generic.Event) == (torch.cuda.Stream, torch.Event)


def test_layer_types_are_synonyms_only_on_gaudi(platform):
    assert layer_types.is_same("mamba", "linear_attention")
    assert not layer_types.is_same("attention", "linear_attention")
    platform.device_type = "cuda"
    assert not layer_types.is_same("mamba", "linear_attention")


def test_only_the_nearest_ancestor_inside_vllm_counts():
    def define(base, module):
        return type("Layer", (base,), {"__module__": module})

    column = define(torch.nn.Module, "vllm.linear")
    merged = define(column, "vllm.linear")
    assert lora.is_plugin_subclass(define(define(column, "vllm_gaudi.ops"), "mine")(), column)
    assert not lora.is_plugin_subclass(define(merged, "vllm_gaudi.ops")(), column)
    assert not lora.is_plugin_subclass(merged(), column)


def test_a_wrapper_is_replaced_in_its_place():
    utils = SimpleNamespace(_all_lora_classes=(int, str, bytes))
    replace_wrapper(utils, str, float)
    assert utils._all_lora_classes == (int, float, bytes)


class Layer:
    def load(self, param, value):
        return self, value


def doubling(load):
    return lambda param, value: load(param, value * 2)


@pytest.mark.parametrize(
    "make", [lambda layer: layer.load, lambda layer: partial(Layer.load, layer)]
)
def test_a_wrapped_loader_lets_go_of_its_layer_and_takes_another(make):
    first, second, sentinel = Layer(), Layer(), object()
    live = loaders.wrapped(doubling, loaders.releasing(doubling)(make(first)))
    kept = SimpleNamespace(loader=live)
    loaders.rebind(kept, first, sentinel)
    assert live(None, value=1) == (first, 4)
    alive = weakref.ref(first)
    del first, live
    gc.collect(0)
    assert alive() is None
    loaders.rebind(kept, sentinel, second)
    assert (kept.loader(None, 1), kept.loader.__name__) == ((second, 4), "<lambda>")


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.integers(0, 3), st.sampled_from([0, 1, 2, 3, 4, 6, 12])),
        min_size=2,
        max_size=4,
    )
)
def test_the_view_test_agrees_with_torch(dimensions):
    x = torch.empty(128).as_strided(*zip(*dimensions, strict=True))
    try:
        views = x.view(-1, x.shape[-1]) is not None
    except RuntimeError:
        views = False
    assert oink.can_view_as_2d(x) == views


@pytest.mark.parametrize(
    ("width", "opted_in", "fused"), [(8, True, True), (6, True, False), (8, False, False)]
)
def test_releases_without_a_dispatch_reach_habanas_kernel(
    platform, monkeypatch, width, opted_in, fused
):
    kernel = SimpleNamespace(apply=lambda x, weight, epsilon: x * weight * x.dim())
    normalization = SimpleNamespace(FusedRMSNorm=kernel)
    monkeypatch.setitem(sys.modules, "habana_frameworks.torch.hpex.normalization", normalization)
    monkeypatch.setitem(sys.modules, "vllm", mock.Mock(**{"envs.VLLM_USE_OINK_OPS": opted_in}))
    layer = mock.Mock(weight=torch.ones(width), has_weight=True, variance_size_override=None)
    result = oink.dispatched(layer, torch.ones(2, 2, width), torch.ones(2, 2, width))
    if fused:
        assert [tensor.unique().tolist() for tensor in result] == [[6], [2]]
    else:
        assert result is None

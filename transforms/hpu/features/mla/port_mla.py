"""The plugin builds latent attention by a copy of a constructor that vLLM has changed since."""

import ast
from functools import partial

from forge import Context

from ...porting.moves import FITS, is_outgrown
from ...recipes import (
    AddMethods,
    Never,
    Pin,
    Place,
    When,
    has,
    lacks,
    lost,
    recipe,
    takes,
)
from ...recipes.signatures import with_parameter
from .plugin_mla_context import KERNELS

LAYER = Place("vllm_gaudi/attention/oot_mla.py", "HPUMLAAttention")
WRAPPER = LAYER.module / "HPUMultiHeadLatentAttentionWrapper"
UPSTREAM = "vllm.model_executor.layers.attention.mla_attention.MLAAttention"
BINDS = "vllm.model_executor.layers.attention_layer_base.AttentionLayerBase.bind_kv_cache"
KEEPS_TENSORS = """
def bind_kv_cache(self, kv_cache):
    # The runner has made a tensor for each part.
    self.kv_cache = kv_cache
"""
_NOTHING_LOADED = """
def process_weights_after_loading(self, act_dtype=None):
    # vLLM now calls this, though the layer around it holds the weights.
    pass
"""
_REPLICATED = "q_dcp_replicated"
_LOADED = "process_weights_after_loading"


def _let_vllm_wrap(context: Context) -> None:
    file, wrapper = WRAPPER.open(context)
    assert wrapper
    module = file.imported("vllm.model_executor.layers.mla")
    file.replace(wrapper, f"{module}.MLAAttention = {LAYER.name}")
    file.remove_unused_imports()


def _leave_weights_to_the_layer(context: Context) -> None:
    file, method = (KERNELS / _LOADED).open(context)
    assert method
    file.replace(method, _NOTHING_LOADED)
    file.remove_unused_imports()


def _take_own_dtype(context: Context) -> None:
    file, method = (LAYER / _LOADED).open(context)
    assert isinstance(method, ast.FunctionDef)
    dtype = method.args.args[1]
    file.remove_item(dtype)
    file.insert_first(method, "$dtype = self.act_dtype", dtype=dtype.arg)
    file.one(f"$base.{_LOADED}(self, $_)", method).replace(f"$base.{_LOADED}(self)")


def _take_what_is_refused(context: Context) -> None:
    """Only context parallelism sets this one."""
    file, forward = (LAYER / "forward").open(context)
    assert forward
    file.replace(forward, partial(with_parameter, parameter=(_REPLICATED, "None")))


TRANSFORM = recipe(
    id="port-mla",
    summary="Serve latent attention",
    fault="TypeError: got an unexpected keyword argument 'non_causal_multi_token_decode'",
    why="The plugin copies the constructor around its layer, and the layer's methods have changed.",
    change="vLLM's constructor builds the plugin's layer, whose methods take today's arguments.",
    not_needed=FITS,
    rules=[
        When(
            is_outgrown,
            Pin(WRAPPER / "__init__", "15c0a1ab596e"),
            _let_vllm_wrap,
            Pin(KERNELS / _LOADED, "05fb7fd917a1"),
            _leave_weights_to_the_layer,
            When(
                takes(f"{UPSTREAM}.forward", _REPLICATED),
                When(lacks(LAYER / "forward", _REPLICATED), _take_what_is_refused),
            ),
            When(lost(UPSTREAM, "calculate_kv_scales"), Never(LAYER, "self.calculate_kv_scales")),
            When(has(f"{UPSTREAM}.act_dtype"), _take_own_dtype),
            When(has(BINDS), AddMethods(LAYER / "forward_impl", KEEPS_TENSORS)),
        ),
    ],
)

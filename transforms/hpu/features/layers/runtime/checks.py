"""Refuse a model with a layer that the plugin lacks, or with a value that it would ignore."""

from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch

from ....runtime.plugin.parts import Model
from ....runtime.plugin.runner import Runner
from ...windows.runtime.sizes import windows
from .arguments import all_checked
from .gpu_code import without_gpu

Layer = Any  # each kind has its own settings, and each release its own kinds

_WITH_STATE = {"conv", "linear_attention", "mamba"}
_ROUTERS = ("CustomRoutingRouter", "FusedTopKBiasRouter", "FusedTopKRouter", "GroupedTopKRouter")
# Gaudi's operators have gpt-oss's activation with its usual constants, and always with biases.
_CONSTANTS = {"swiglu_alpha": 1.702, "swiglu_beta": 1.0, "swiglu_limit": 7.0}
_PLAIN = ("gelu", "gelu_tanh", "silu")


class CheckedLayers(Runner):
    def load_model(self) -> None:
        from vllm.model_executor.model_loader import base_loader

        build = base_loader.initialize_model

        def checked(*args: object, **kwargs: object) -> Model:
            """Before the weights are read, which may take an hour."""
            with all_checked(), without_gpu(self.vllm_config):
                model: Model = build(*args, **kwargs)
            if lacking := "; ".join(sorted({*self._lacking(model)})):
                raise ValueError(f"This model is not supported on Gaudi: it has {lacking}.")
            return model

        with mock.patch.object(base_loader, "initialize_model", checked):
            super().load_model()

    def _lacking(self, model: Model) -> Iterator[str]:
        layers: list[Layer] = [*self.vllm_config.compilation_config.static_forward_context.values()]
        for layer in layers:
            if hasattr(layer, "mamba_type"):
                yield from _of_states(layer, self.lora_config)
            elif hasattr(layer, "routed_experts"):
                yield from _of_experts(layer.routed_experts, layer.router)
            elif hasattr(layer, "impl"):
                yield from self._of_attention(layer)
        if len(windows(self.vllm_config)) > 1 and not self.is_pooling_model:
            yield "sliding windows of several sizes"
        if any(getattr(it, "variance_size_override", None) for it in model.modules()):
            yield "a norm over a part of its input"
        mappers = (getattr(it, "hf_to_vllm_mapper", None) for it in model.modules())
        if any("experts.fc1" in it.orig_to_new_substr for it in mappers if it):
            yield "experts that this vLLM misnames as it loads them"
        # The Transformers backend would run such layers with no state.
        kinds = getattr(self.vllm_config.model_config.hf_text_config, "layer_types", None) or ()
        if _WITH_STATE.intersection(kinds) and not any(hasattr(it, "mamba_type") for it in layers):
            yield "layers with a state that vLLM does not keep"
        if not any(hasattr(it, "impl") for it in layers) and not self.is_pooling_model:
            yield "no attention"

    def _of_attention(self, layer: Layer) -> Iterator[str]:
        if not _is_plugins(layer.impl) or (hasattr(layer, "kv_b_proj") and not _is_plugins(layer)):
            yield f"attention of its own ({type(layer).__name__})"
        cap = getattr(self.vllm_config.model_config.hf_text_config, "attn_logit_softcapping", None)
        if cap and not getattr(layer.impl, "soft_cap", None):
            yield "a soft cap that its attention would leave out"
        if getattr(layer, "head_size_v", layer.head_size) != layer.head_size:
            yield "values of another size than its keys"
        if getattr(layer, "indexer", None) and layer.indexer.topk_tokens < self.max_model_len:
            yield (
                f"sparse attention beyond {layer.indexer.topk_tokens} tokens (to attend to all, "
                f"pass --hf-overrides '{{\"index_topk\": {self.max_model_len}}}')"
            )


def _is_plugins(part: object) -> bool:
    return type(part).__module__.startswith("vllm_gaudi.")


def _of_states(layer: Layer, lora: object) -> Iterator[str]:
    if not _is_plugins(layer):
        yield f"layers with a state of the kind {type(layer).__name__}"
    elif getattr(layer, "beta_scale", 1) != 1:
        yield "linear attention with negative eigenvalues"
    elif hasattr(layer, "conv_weights") and not _is_unquantized(getattr(layer, "in_proj", None)):
        yield "quantized Mamba layers"
    elif (
        lora
        and hasattr(layer, "in_proj")
        and "in_proj" in (getattr(lora, "target_modules", None) or ["in_proj"])
    ):
        yield "LoRA on `in_proj`, which --lora-target-modules can leave out"


def _is_unquantized(linear: Layer) -> bool:
    return getattr(getattr(linear, "weight", None), "dtype", None) == torch.bfloat16


def _of_experts(layer: Layer, router: object) -> Iterator[str]:
    activation = layer.activation.value
    if type(router).__name__ not in _ROUTERS:
        yield f"experts that a {type(router).__name__} chooses"
    if not layer.custom_routing_function and layer.scoring_func not in ("sigmoid", "softmax"):
        yield f"experts that are scored by {layer.scoring_func}"
    if layer.apply_router_weight_on_input and layer.top_k > 1:
        yield "several experts for a token that each weigh their input"
    if activation == "swigluoai_uninterleave":
        return  # the plugin computes it, with the config's constants
    if activation not in (["swigluoai"] if layer.moe_config.has_bias else _PLAIN):
        yield f"experts with the activation {activation}{' and biases' * layer.moe_config.has_bias}"
    for name, usual in _CONSTANTS.items():
        if getattr(layer, name) not in (None, usual if activation == "swigluoai" else None):
            yield f"experts with a {name} of {getattr(layer, name)}"

"""Mistral's attention finds the scale of its queries among the rotary settings."""

from types import SimpleNamespace
from unittest import mock

from . import NotNeeded, expect
from ._support import has_module

_ROPE = {"llama_4_scaling_beta": 0.1, "original_max_position_embeddings": 64}


def probe() -> None:
    if not has_module("vllm.model_executor.models.mistral"):
        raise NotNeeded("vLLM has no model of its own for Mistral")
    from vllm.model_executor.models.mistral import MistralAttention

    layer = object.__new__(MistralAttention)
    with mock.patch.object(MistralAttention.__base__, "__init__", return_value=None):
        MistralAttention.__init__(layer, SimpleNamespace(rope_parameters=_ROPE), 8, 1, 1)
    expect(layer.do_llama_4_scaling, "Ministral 3's queries are not scaled by their position")

"""Qwen3.5 without its vision tower, for a vLLM that has the model only as a part of the whole."""

from collections.abc import Iterable, Sequence

import torch
from vllm.model_executor.models import ModelRegistry, qwen3_5
from vllm.model_executor.models.config import MODELS_CONFIG_MAP

_WHOLE = qwen3_5.Qwen3_5ForConditionalGeneration


class _Alone:
    is_hybrid = supports_mrope = True
    get_mamba_state_copy_func = _WHOLE.get_mamba_state_copy_func
    get_mamba_state_dtype_from_config = _WHOLE.get_mamba_state_dtype_from_config
    get_mamba_state_shape_from_config = _WHOLE.get_mamba_state_shape_from_config

    def get_mrope_input_positions(
        self, input_tokens: Sequence[int], *_: object, **__: object
    ) -> tuple[torch.Tensor, int]:
        return torch.arange(len(input_tokens)).expand(3, -1), 0

    def load_weights(self, weights: Iterable[tuple[str, torch.Tensor]]) -> object:
        # transformers saves them under the names that they have in the whole.
        renamed = ((name.replace(".language_model.", "."), it) for name, it in weights)
        return qwen3_5.Qwen3_5ForCausalLMBase.load_weights(self, renamed)


class Qwen3_5ForCausalLM(_Alone, qwen3_5.Qwen3_5ForCausalLM):  # type: ignore[misc]
    pass


class Qwen3_5MoeForCausalLM(_Alone, qwen3_5.Qwen3_5MoeForCausalLM):  # type: ignore[misc]
    pass


def register() -> None:
    for model in (Qwen3_5ForCausalLM, Qwen3_5MoeForCausalLM):
        ModelRegistry.register_model(model.__name__, f"{__name__}:{model.__name__}")
        MODELS_CONFIG_MAP[model.__name__] = MODELS_CONFIG_MAP[_WHOLE.__name__]

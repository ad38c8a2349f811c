"""Give a model the single row of tokens that vLLM's are written for.

Intel's runner has a row for each request. Gaudi's attention finds them again in its metadata.
"""

import functools

import torch

from ....runtime.plugin.parts import Model

_BACKEND = "vllm.model_executor.models.transformers."
_LLAMA = "vllm.model_executor.models.llama"
_ROTARY = "vllm.model_executor.layers.rotary_embedding."


def flatten_for_backend(model: Model) -> None:
    if _is_of_backend(model):
        _flatten(model)


def flatten_for_native(model: Model) -> None:
    is_plugins = type(model).forward.__module__.startswith("vllm_gaudi.")
    if not (is_plugins or _is_of_backend(model) or _is_tuned_for(model)):
        _flatten(model)


def _is_tuned_for(model: Model) -> bool:
    """Llama keeps the shapes that Intel has measured, unless its rotary layer is vLLM's own."""
    homes = {type(it).__module__ for it in model.modules()}
    return type(model).__module__ == _LLAMA and not any(it.startswith(_ROTARY) for it in homes)


def _is_of_backend(model: Model) -> bool:
    return any(kind.__module__.startswith(_BACKEND) for kind in type(model).__mro__)


def _flatten(model: Model) -> None:
    forward = model.forward

    @functools.wraps(forward)
    def flat(input_ids: torch.Tensor, positions: torch.Tensor, **others: object) -> object:
        if positions.numel() == input_ids.numel():  # or else there is a row for each axis
            positions = positions.flatten()
        if isinstance(embeddings := others.get("inputs_embeds"), torch.Tensor):
            others["inputs_embeds"] = embeddings.flatten(end_dim=-2)
        hidden = forward(
            input_ids=input_ids.flatten(),
            # Padding lies at -1, whose logarithm would spoil its neighbours with NaN.
            positions=positions.clamp(min=0),
            **{"intermediate_tensors": None, **others},
        )
        if isinstance(hidden, tuple):  # with the states of some layers, for a drafter
            last, inner = hidden
            return last.view(*input_ids.shape, -1), [it.view(*input_ids.shape, -1) for it in inner]
        return hidden.view(*input_ids.shape, -1)

    model.forward = flat

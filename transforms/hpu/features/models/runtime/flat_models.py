"""Give vLLM's Transformers backend the single row that it takes."""

import functools

import torch

from ....runtime.plugin.parts import Model

_BACKEND = "vllm.model_executor.models.transformers."


def flatten_inputs(model: Model) -> None:
    """Gaudi's attention finds the rows again in its metadata."""
    if not any(kind.__module__.startswith(_BACKEND) for kind in type(model).__mro__):
        return
    forward = model.forward

    @functools.wraps(forward)
    def flat(input_ids: torch.Tensor, positions: torch.Tensor, **others: object) -> torch.Tensor:
        hidden: torch.Tensor = forward(
            input_ids=input_ids.flatten(), positions=positions.flatten(), **others
        )
        return hidden.view(*input_ids.shape, -1)

    model.forward = flat

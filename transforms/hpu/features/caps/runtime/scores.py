"""Gaudi's fused attention takes no cap, so such a model's prompts go through the plain one."""

from collections.abc import Callable

import torch

Product = Callable[..., torch.Tensor]


def model_has_none(_: object) -> bool:
    """A condition of the plugin's settings."""
    from vllm.config import get_current_vllm_config_or_none

    model = getattr(get_current_vllm_config_or_none(), "model_config", None)
    return not (model and getattr(model.hf_text_config, "attn_logit_softcapping", None))


def checked(cap: float | None, prompt_attention: str) -> float | None:
    if cap and prompt_attention != "naive_impl":
        raise ValueError(
            "Soft-capped attention is not supported on Gaudi with the fused attention, which would "
            "leave the cap out. Set VLLM_PROMPT_USE_FUSEDSDPA=false."
        )
    return cap


def capped(scores: Product, cap: float | None) -> Product:
    if not cap:
        return scores
    return lambda *factors, **options: torch.tanh(scores(*factors, **options) / cap) * cap

"""Rotary settings of a transformers config that vLLM overlooks."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from transformers import PretrainedConfig


def yarn_scale(rope: Mapping[str, Any]) -> dict[str, float]:
    """For a rotary layer that always scales by YaRN's default: the factor that corrects that."""

    def scale(strength: float = 1) -> float:
        return 1 + 0.1 * strength * math.log(max(rope["factor"], 1))

    wanted = rope.get("attention_factor")
    if wanted is None and rope.get("mscale") and rope.get("mscale_all_dim"):
        wanted = scale(rope["mscale"]) / scale(rope["mscale_all_dim"])
    if wanted is None or not rope.get("apply_yarn_scaling", True):
        return {}
    return {"attn_factor": wanted / scale()}


def query_scale(config: "PretrainedConfig") -> dict[str, float] | None:
    """How queries grow with their position, in the form of Mistral's own `params.json`."""
    rope = getattr(config, "rope_parameters", None) or {}
    if not (beta := rope.get("llama_4_scaling_beta")):
        return None
    trained = "original_max_position_embeddings"
    return {"beta": beta, trained: rope[trained]}

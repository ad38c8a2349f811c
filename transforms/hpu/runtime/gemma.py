"""Gemma 4 as later versions of transformers read it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from transformers import PretrainedConfig


def name_global_heads(config: "PretrainedConfig") -> None:
    """Gemma 4's layers of full attention have heads of their own, which had settings by name."""
    text = config.get_text_config()
    if hasattr(text, "attention_k_eq_v") and getattr(text, "is_heterogeneous", False):
        full = text.per_layer_config["full_attention"]
        size, count = full.head_dim, full.num_key_value_heads
        text.per_layer_config = None
        text.global_head_dim, text.num_global_key_value_heads = size, count

"""What the plugin tells by a model's name, told by its config."""

from ....runtime.plugin.configs import ModelConfig


def has_mamba(model: ModelConfig) -> bool:
    """transformers calls these layers `linear_attention` too."""
    return hasattr(model.hf_text_config, "mamba_d_head")


def has_unlike_layers(model: ModelConfig) -> bool:
    kinds = getattr(model.hf_text_config, "layer_types", None) or ()
    return model.is_moe or len({*kinds}) > 1

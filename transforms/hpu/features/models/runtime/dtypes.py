"""What is multiplied with a model's hidden states needs their type."""

from ....runtime.plugin.configs import Config


def follow_model(config: Config) -> None:
    if not (model := config.model_config):
        return
    if config.lora_config:
        config.lora_config.lora_dtype = model.dtype
    if (drafts := config.speculative_config) and drafts.draft_model_config:
        drafts.draft_model_config.dtype = model.dtype

"""Each architecture that vLLM generates text with, and its type in transformers, if it has one."""

import json

from transformers.models.auto import modeling_auto
from vllm.model_executor.models import registry


def fits(kind, name):
    """Several types may share a class. Its own is named like it, and has no towers."""
    return name.lower().startswith(kind.removesuffix("_text").replace("_", "")), "_text" in kind


def kinds_of(names, classes):
    pairs = sorted(classes.items(), key=lambda pair: fits(*pair))
    kinds = {name.lower(): kind for kind, name in pairs}
    names = [*names, *registry._TRANSFORMERS_SUPPORTED_MODELS]
    return {name: kinds[name.lower()] for name in names if name.lower() in kinds}


text = kinds_of(registry._TEXT_GENERATION_MODELS, modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES)
vision = kinds_of(
    registry._MULTIMODAL_MODELS, modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
)
print("RESULT", json.dumps({"text": text, "vision": vision}))

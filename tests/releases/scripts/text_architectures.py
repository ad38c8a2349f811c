"""Each architecture that vLLM generates text with, and its type in transformers, if it has one."""

import json

from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
from vllm.model_executor.models import registry


def fits(kind, name):
    """Several types may share a class. Its own is named like it, and has no towers."""
    return name.lower().startswith(kind.removesuffix("_text").replace("_", "")), "_text" in kind


pairs = sorted(MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.items(), key=lambda pair: fits(*pair))
kinds = {name.lower(): kind for kind, name in pairs}
handed_over = [it for it in registry._TRANSFORMERS_SUPPORTED_MODELS if it.lower() in kinds]
names = [*registry._TEXT_GENERATION_MODELS, *handed_over]
print("RESULT", json.dumps({name: kinds.get(name.lower()) for name in names}))

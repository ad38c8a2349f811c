"""Twins that are shown images, and video."""

import json

from ...verify.serving.feature import TwinFeature
from ..drafts.traffic import NGRAM

_LAYERS = {"layer_types": ["sliding_attention", "full_attention"], "num_hidden_layers": 2}
_AXES = {"rope_type": "default", "mrope_section": [24, 20, 20], "mrope_interleaved": True}

GEMMA = {
    "model_type": "gemma3",
    "architectures": ["Gemma3ForConditionalGeneration"],
    "text_config": _LAYERS,
}
_QWEN = {
    "model_type": "qwen3_vl",
    "architectures": ["Qwen3VLForConditionalGeneration"],
    "text_config": {"rope_parameters": _AXES | {"rope_theta": 1e6}},
}
TWIN_FEATURES = [
    TwinFeature("images that are seen whole", GEMMA),
    TwinFeature("images and video", _QWEN),
    TwinFeature("images: LoRA", _QWEN, ["--enable-lora"]),
    TwinFeature("images: drafts", _QWEN, ["--speculative-config", json.dumps(NGRAM)]),
]

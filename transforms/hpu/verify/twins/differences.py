"""Where transformers and vLLM differ on any device, so that a twin says nothing of Gaudi."""

import re

from .weights import Network

_AT_START = {
    r"Config' object has no attribute '(\w+)'": "the config lacks `{}`, which vLLM reads",
    r"Unsupported activation: silu": "transformers rewrites this model's config as it saves it",
    r"Cannot find any model weights": "vLLM reads other files than transformers saves",
    r"Can't load \w+ processor|has no attribute \w+_token": "the twin has no processor for vLLM",
    r"processor not available for text-only": "vLLM's model takes no images",
}
_IN_A_CONSTRUCTOR = re.compile(
    r"vllm/model_executor/models/\w+\.py\", line \d+, in __init__\n(    .*\n)+(Type|Value)Error"
)


def check_reference(layer: Network) -> None:
    kind = type(layer).__name__
    if kind == "DeepseekV2Attention":
        is_scaled = layer.config.rope_parameters.get("mscale_all_dim")
        if is_scaled and layer.scaling == layer.qk_head_dim**-0.5:
            raise ValueError("this transformers leaves YaRN's scale out. Install a later one")
    if kind == "PaddleOCRVisionEmbeddings" and getattr(layer, "interpolation_align_corners", False):
        raise ValueError("this transformers stretches positions wrongly. Install a later one")
    if kind == "Cohere2VisionModel" and layer.config.text_config.logit_scale != 1:
        raise ValueError("transformers leaves this model's logit_scale out")


def misfit(line: str, trace: str = "") -> str | None:
    """Why vLLM cannot take the twin as transformers saves it, if that is what the error says."""
    for pattern, reason in _AT_START.items():
        if found := re.search(pattern, line):
            return reason.format(*found.groups())
    places = "vllm/transformers_utils/configs/", "validation error for ModelConfig"
    if any(it in trace for it in places) or _IN_A_CONSTRUCTOR.search(trace):
        return "vLLM cannot read the config as transformers saves it"
    return None

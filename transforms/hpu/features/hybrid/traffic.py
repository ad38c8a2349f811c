"""A twin with linear attention, whose states are taken back after a rejected draft."""

import json

from ...verify.serving.feature import TwinFeature
from ..drafts.traffic import NGRAM

_QWEN = {
    "model_type": "qwen3_next",
    "architectures": ["Qwen3NextForCausalLM"],
    "layer_types": ["linear_attention", "full_attention"],
    "num_hidden_layers": 2,
}
_OPTIONS = ["--enable-prefix-caching", "--speculative-config", json.dumps(NGRAM)]
TWIN_FEATURES = [TwinFeature("drafts with states", _QWEN, _OPTIONS)]

"""YaRN scales attention as the config says."""

import torch

from . import expect
from ._support import worker_context

_YARN = {"rope_type": "yarn", "rope_theta": 1e4, "factor": 16.0}
_NO_SCALE = {"mscale": 1.0, "mscale_all_dim": 1.0}, {"attention_factor": 1.0}


def probe() -> None:
    from vllm.model_executor.layers.rotary_embedding import get_rope

    for settings in _NO_SCALE:
        rope = {**_YARN, "original_max_position_embeddings": 8, **settings}
        with worker_context():
            layer = get_rope(8, 128, rope_parameters=rope, dtype=torch.float32)
        scale = float(layer.cos_sin_cache[0, 0])  # the cosine of no angle
        expect(abs(scale - 1) < 1e-3, f"with {settings}, YaRN scales by {scale:.2f}")

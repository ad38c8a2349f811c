"""Traffic for a decoder that serves as an embedder."""

from ...verify.serving.drawing import LONG
from ...verify.serving.engine import Engine
from ...verify.serving.feature import Feature

ENGINES = {
    "embedder": Engine({"runner": "pooling", "max_num_batched_tokens": 512}, model="embedder"),
    "chunked-embedder": Engine({"runner": "pooling"}, model="embedder"),
}
FEATURES = [
    Feature("embeddings", "embedder"),
    Feature("embeddings of shared prefixes", "embedder", lengths=[LONG], event="cache hit"),
]

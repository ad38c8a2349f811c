"""The rows of `forge verify --serving`: the plainest, and those of each feature's folder."""

from .discovery import tables
from .drawing import SHORT
from .engines import ENGINES
from .feature import Feature, TwinFeature

_PLAIN = [
    Feature("greedy", "async", lengths=[SHORT]),
    Feature("size of the KV cache", "async", count=1, weighs_cache=True),
]
# Those of one engine stand together, so that it starts once.
FEATURES: list[Feature] = sorted(
    (feature for table in (_PLAIN, *tables("FEATURES")) for feature in table),
    key=lambda feature: list(ENGINES).index(feature.engine),
)
TWIN_FEATURES: list[TwinFeature] = [it for table in tables("TWIN_FEATURES") for it in table]

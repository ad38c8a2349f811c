import math

import pytest

from forge_transforms.hpu.features.warm_up.plugin_short_context import BUCKETS, TRANSFORM
from tests.support.toy_plugin import executed, forged


@pytest.mark.parametrize(("context", "kept"), [(100, [128]), (128, [128]), (300, [128, 256])])
def test_the_shortest_bucket_stays(context, kept):
    generate = executed(forged(TRANSFORM, BUCKETS), math=math)[BUCKETS.name]
    assert generate([128, 256, 512], context) == kept

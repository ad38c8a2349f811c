from types import SimpleNamespace as Object

import pytest

from forge_transforms.hpu.features.models.plugin_older_transformers import PATCH, TRANSFORM
from tests.support.toy_plugin import executed, forged


@pytest.mark.parametrize(
    ("helpers", "is_replaced"), [({}, False), ({"create_position_bias_mask": 1}, True)]
)
def test_attention_is_replaced_only_beside_its_helper(helpers, is_replaced):
    module = Object(**helpers)
    executed(forged(TRANSFORM, PATCH))[PATCH.name](module)
    assert hasattr(module, "sdpa_attention_forward") is is_replaced

from types import SimpleNamespace as Object

import pytest

from forge_transforms.hpu.features.models.plugin_model_kinds import TRANSFORM
from forge_transforms.hpu.features.models.runtime.kinds import has_unlike_layers
from tests.support.toy_plugin import assert_drifts, forged, run

pytestmark = pytest.mark.usefixtures("all_code_is_known")


def test_no_name_is_left():
    text = "".join(run(TRANSFORM)[1].values())
    assert [
        it for it in ('"granitemoehybrid"', '"gemma4"', '"gpt_oss"', "QWEN") if it in text
    ] == []


def test_a_context_is_cut_only_where_it_is_longer_than_the_window():
    assert "if self.has_window and count > seen:" in forged(TRANSFORM)


def test_another_name_is_drift():
    assert_drifts(TRANSFORM, '== "gemma4":', '== "gemma5":', "gemma4")


@pytest.mark.parametrize(("kinds", "are_unlike"), [(None, False), ("aa", False), ("ab", True)])
def test_layers_of_several_kinds_are_unlike(kinds, are_unlike):
    model = Object(is_moe=False, hf_text_config=Object(layer_types=kinds))
    assert has_unlike_layers(model) == are_unlike

import math

import pytest
import torch

from forge_transforms.hpu.features.caps.plugin_soft_cap import TRANSFORM
from forge_transforms.hpu.features.caps.runtime import scores
from tests.support.toy_plugin import assert_drifts


def test_a_plugin_that_reads_the_cap_drifts():
    assert_drifts(TRANSFORM, "= chosen", "= chosen, logits_soft_cap", "ignores logits_soft_cap")


def test_only_a_layer_with_a_cap_gets_another_product():
    assert scores.capped(torch.mul, None) is torch.mul
    assert scores.capped(torch.mul, 4.0)(torch.tensor(2.0), 3) == pytest.approx(4 * math.tanh(1.5))


def test_a_cap_under_the_fused_attention_is_refused():
    assert (scores.checked(None, "fsdpa_impl"), scores.checked(50.0, "naive_impl")) == (None, 50.0)
    with pytest.raises(ValueError, match="FUSEDSDPA=false"):
        scores.checked(50.0, "fsdpa_impl")

from types import SimpleNamespace

import pytest

from forge import Status
from forge_transforms.hpu.features.hybrid.plugin_hybrid_prefill import TRANSFORM
from forge_transforms.hpu.features.hybrid.runtime.prompts import OneHybridPrompt
from tests.support.toy_plugin import run, runner_with


@pytest.mark.parametrize(
    ("test", "status"), [("> 0", Status.NOT_NEEDED), ("and self.caches", Status.APPLIED)]
)
def test_a_rule_of_the_plugins_own(test, status):
    rule = (
        f"if self.num_mamba_like_layers {test}:\n            return False\n        return self.fits"
    )
    assert run(TRANSFORM, "return self.fits", rule)[0].status is status


@pytest.mark.parametrize(
    ("chunk_size", "batch", "merges"), [(64, ["a"], False), (64, [], True), (0, ["a"], True)]
)
def test_a_prompt_with_mamba_layers_joins_only_an_empty_batch(chunk_size, batch, merges):
    stock = type("Stock", (), {"_can_merge_prefill_contents": lambda *_: True})
    runner = runner_with(OneHybridPrompt, stock, mamba_chunk_size=chunk_size)
    assert runner._can_merge_prefill_contents(SimpleNamespace(req_ids=batch), None) is merges

from types import SimpleNamespace as Object
from unittest import mock

import pytest
import torch

from forge_transforms.hpu.features.hybrid.plugin_hybrid_states import TRANSFORM
from forge_transforms.hpu.features.hybrid.runtime.states import MovingStates
from forge_transforms.hpu.recipes import MIXER, SCHEDULER
from tests.support.toy_plugin import forged, runner_with

pytestmark = pytest.mark.usefixtures("all_code_is_known")


def test_the_layers_know_nothing_of_prefix_caching():
    text = forged(TRANSFORM, MIXER)
    assert [it for it in ("caches", "store_each_block", "blocks =") if it in text] == []
    assert "store_the_last()" in text


def test_a_scheduler_without_the_plugins_split_takes_vllms():
    assert "_mamba_block_aligned_split" not in forged(TRANSFORM, SCHEDULER)


@pytest.mark.parametrize(
    ("computed", "count", "place", "after"),
    [(0, 6, 1, [0, 1, 2]), (4, 1, 1, [0, 2, 2]), (3, 1, 0, [0, 1, 2]), (3, 2, 1, [0, 2, 2])],
    ids=["new", "after a hit", "within a block", "across an end"],
)
def test_a_state_follows_the_last_token(computed, count, place, after):
    state, table = torch.arange(3), mock.Mock(get_cpu_tensor=lambda: torch.tensor([[2, 1]]))
    runner = runner_with(
        MovingStates,
        input_batch=Object(num_computed_tokens_cpu=[computed], req_ids=["a"], block_table=[table]),
        vllm_config=Object(cache_config=Object(mamba_block_size=4, enable_prefix_caching=True)),
        _states={0: [state]},
        _step_sizes={"a": count},
    )
    assert (runner._move_state(0), state.tolist()) == (place, after)


def test_the_defragmenter_gets_only_the_parts_of_attentions_blocks():
    config = Object(cache_config=Object(block_size=256))
    runner = runner_with(MovingStates, vllm_config=config, attn_block_size=128, _states={0: []})
    assert runner._attention_blocks([[9], [1, 3]]) == [2, 3, 6, 7]

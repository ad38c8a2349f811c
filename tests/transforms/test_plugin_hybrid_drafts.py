from types import SimpleNamespace as Object

import pytest
import torch

from forge_transforms.hpu.features.hybrid.plugin_hybrid_drafts import TRANSFORM
from forge_transforms.hpu.features.hybrid.runtime.revoking import RevocableStates
from forge_transforms.hpu.recipes import BATCH
from tests.support.toy_plugin import forged, runner_with


def test_the_block_tables_get_room_for_the_saved_states():
    assert "cdiv(length, it) + forge_revoking.spare_blocks()" in forged(TRANSFORM, BATCH)


def test_padding_works_on_no_block_of_a_request():
    saved = [torch.tensor([[4, 5]]), torch.tensor([[6]])]
    runner = runner_with(RevocableStates, _saved_in=saved, _MAMBA_PAD_BLOCK_ID=9, device="cpu")
    fields = runner._by_token(3, 2)
    assert fields["load_indices_tensor"][:, 0].tolist() == [[4, 6, 9], [4, 9, 9]]
    assert fields["store_indices_tensor"][1, 0].tolist() == [5, 9, 9]


@pytest.mark.parametrize(
    ("accepted", "known", "state", "drafts"), [(1, 5, 1, [7, 8]), (2, 7, 2, [7]), (3, 8, 0, [])]
)
def test_the_state_is_taken_back_and_drafts_stay_in_their_block(accepted, known, state, drafts):
    states = torch.arange(3)
    runner = runner_with(
        RevocableStates,
        type("Stock", (), {"propose_draft_token_ids": lambda *_: [[7, 8]]}),
        _states={0: [states]},
        _saved_in=[torch.tensor([[0, 1, 2]])],
        vllm_config=Object(cache_config=Object(mamba_block_size=8)),
        input_batch=Object(num_tokens_no_spec=[known]),
        device="cpu",
    )
    assert runner.propose_draft_token_ids(None, [[0] * accepted]) == [drafts]
    assert states[0] == state

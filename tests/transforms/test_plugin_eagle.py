from types import SimpleNamespace as Object
from unittest import mock

import numpy as np
import pytest
import torch

from forge import Status
from forge_transforms.hpu.features.drafts.plugin_eagle import TRANSFORM
from forge_transforms.hpu.features.drafts.runtime.drafting import HeadDrafts
from tests.support.toy_plugin import assert_drifts, forged, on_an_older_tag, runner_with

pytestmark = pytest.mark.usefixtures("all_code_is_known")


def test_an_older_tag_keeps_its_own_code():
    assert on_an_older_tag(TRANSFORM) is Status.NOT_NEEDED


def test_the_head_takes_the_place_of_intels_proposer():
    text = forged(TRANSFORM)
    assert "self.drafter = forge_head.Head(config)" in text
    assert "eagle" not in text.lower().replace("plugin-eagle", "")


def test_layers_that_are_chosen_elsewhere_are_drift():
    assert_drifts(TRANSFORM, "set_aux_hidden_state_layers", "pick", "set_aux_hidden_state_layers")


@pytest.mark.parametrize(
    ("computed", "known", "tokens", "positions", "last"),
    [(0, 9, [11, 12, 13], [0, 1, 2], 2), (4, 7, [15, 16, 0], [4, 5, 0], 1)],
    ids=["a chunk", "a draft is rejected"],
)
def test_the_head_reads_the_token_that_came_next(computed, known, tokens, positions, last):
    batch = Object(
        req_id_to_index={"a": 0},
        num_computed_tokens_cpu=[computed],
        num_tokens_no_spec=[known],
        token_ids_cpu=np.arange(10, 20)[None],
        vocab_size=99,
    )
    head, done = mock.Mock(), mock.Mock(tokens=torch.zeros(1, 3))
    runner = runner_with(HeadDrafts, input_batch=batch, device="cpu")
    runner._follow(head, Object(num_scheduled_tokens={"a": 3}), done, ["a"], True)
    given = [it.flatten().tolist() for it in head.guess.call_args.args if torch.is_tensor(it)]
    assert given == [tokens, positions, [last]]

"""How a config is shrunk, and how a twin's answers are judged."""

import pytest
import torch

from forge_transforms.hpu.verify.serving.traffic import Answer, Completion, Request, Wrong
from forge_transforms.hpu.verify.twins.judging import CannotJudge, check
from forge_transforms.hpu.verify.twins.shrinking import LENGTH, shrunk

REAL = {
    "hidden_size": 4096,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "num_hidden_layers": 48,
    "layer_types": ["sliding_attention", "sliding_attention", "full_attention"] * 16,
    "sliding_window": 4096,
    "max_position_embeddings": 131072,
    "rope_parameters": {"factor": 16.0, "original_max_position_embeddings": 8192},
    "norm_topk_prob": False,
    "a_switch_of_tomorrow": 7,
}


def test_a_twin_has_each_switch_and_each_kind_of_layer():
    small = shrunk(REAL)
    assert (small["norm_topk_prob"], small["a_switch_of_tomorrow"]) == (False, 7)
    assert (small["num_hidden_layers"], small["layer_types"]) == (3, REAL["layer_types"][:3])
    assert small["num_key_value_heads"] < small["num_attention_heads"] < 32


def test_a_prompt_reaches_beyond_the_window_and_the_trained_length():
    small = shrunk({"text_config": REAL})["text_config"]
    trained = small["rope_parameters"]["original_max_position_embeddings"]
    assert max(small["sliding_window"], trained) < LENGTH / 2
    assert small["max_position_embeddings"] / trained == 16


class Reference:
    def __init__(self, rounding):
        self.rounding = rounding

    def logprobs(self, request, tokens, rounded=False):
        return torch.tensor([[-3.0, -0.5, -2.0]] * len(tokens)) + self.rounding * rounded


def judged(error=0.0, rounding=0.01, token=1, count=1):
    said = {token: (Reference(0).logprobs(None, [0])[0, token] + error, 1)}
    answer = Answer(completions={0: Completion([token], logprobs=[said])})
    return check(Reference(rounding), Request([0, 0], {"max_tokens": count}), answer)


@pytest.mark.parametrize(("error", "rounding"), [(0.1, 0.01), (0.3, 0.15)])
def test_what_rounding_explains_is_right(error, rounding):
    assert judged(error, rounding) == pytest.approx(error)


@pytest.mark.parametrize(
    "fault", [{"error": 0.2}, {"error": torch.nan}, {"token": 2}, {"count": 2}], ids=str
)
def test_anything_else_is_wrong(fault):
    with pytest.raises(Wrong):
        judged(**fault)


def test_a_twin_that_rounding_upsets_cannot_be_judged():
    with pytest.raises(CannotJudge):
        judged(error=0.8, rounding=0.5)

"""Pairs and triples of extreme settings, on the sampler and the scheduler's check alone."""

import numpy as np
import pytest
import torch

from forge_transforms.hpu.runtime.dead_ends import breaks_a_rule
from tests.support import extremes
from tests.support.extremes import LENGTH, VALUES
from tests.support.sampling import Batch, request, sampler

VOCAB_SIZE = 1000
# Without what vLLM or `request-checks` refuses, and with what only the offline API lets through.
TAKEN = VALUES | {
    "temperature": [0, 0.01, 2, 1e300],
    "logit_bias": [*VALUES["logit_bias"], {extremes.A: 1e300, extremes.B: float("inf")}],
}


def request_with(settings):
    params = {"temperature": 1.0, **settings}
    for name in "bad_words", "stop_token_ids", "ignore_eos":
        params.pop(name, None)
    words, stops = extremes.words_of(settings), extremes.stops_of(settings)
    return request([5, extremes.A], bad_words_token_ids=words, all_stop_token_ids=stops, **params)


def mask_of(tokens):
    allowed = np.isin(np.arange(1024), [*tokens])
    return np.packbits(allowed, bitorder="little").view(np.int32)


@pytest.mark.parametrize("seed", range(3))
def test_each_token_keeps_all_rules_or_is_seen_to_break_one(seed):
    torch.manual_seed(seed)
    batch, stuck = Batch(sampler(VOCAB_SIZE)), 0
    batch.add("other", request(temperature=1.0))
    for settings in extremes.drawn(seed, 150, TAKEN):
        batch.add("a", request_with(settings))
        it, has_grammar = batch.requests["a"], "structured_outputs" in settings
        output = it.output_token_ids
        while len(output) < LENGTH and not (output and extremes.ends(settings, output)):
            possible = extremes.possible(settings, output)
            grammar = extremes.by_grammar(settings, output) if has_grammar else range(VOCAB_SIZE)
            logits = torch.randn(2, VOCAB_SIZE).bfloat16()
            [token, _], _ = batch.step(["a", "other"], logits, {0: mask_of(grammar)})
            params = it.sampling_params
            is_broken = token not in grammar or breaks_a_rule(params, output, len(output) - 1)
            assert (token in possible, is_broken) == (bool(possible), not possible), settings
            if is_broken:
                stuck += 1
                break
    assert 10 < stuck < 100


@pytest.mark.parametrize("draw", [{"temperature": 0}, {"temperature": 0.01}, {"top_p": 0.9}])
@pytest.mark.parametrize(
    ("penalty", "wanted"), [(1e-50, 6), (1e300, 9)], ids=["for the seen", "against them"]
)
def test_an_extreme_repetition_penalty_gives_the_answer_of_its_limit(penalty, wanted, draw):
    logits = torch.full((1, VOCAB_SIZE), -50.0)
    logits[0, [5, 6, 7, 9]] = torch.tensor([0.5, 60.0, -1.0, 30.0])
    batch = Batch(sampler(VOCAB_SIZE))
    batch.add("a", request([5, 6, 7], repetition_penalty=penalty, **{"temperature": 1} | draw))
    assert batch.step("a", logits)[0] == [wanted]

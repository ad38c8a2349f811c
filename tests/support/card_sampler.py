"""forge's sampler on the simulated card, under traffic that uses all of it."""

import random
from dataclasses import replace

import numpy as np
import torch

from forge_transforms.hpu.features.sampling.runtime.output_rules import Markers
from forge_transforms.hpu.features.sampling.runtime.warm_up import warm_up
from tests.support.sampling import Batch, random_request, sampler

VOCAB_SIZE = 9_001
ROWS = 1, 2, 4, 8


def new_sampler(device="hpu", **options):
    return sampler(VOCAB_SIZE, device, markers=Markers([1], [2], [2]), **options)


def warmed_up(**options):
    it = new_sampler(**options)
    warm_up(
        it.options, (Logits(np.zeros((rows, VOCAB_SIZE)), "hpu").clone() for rows in ROWS), 4096
    )
    return it


def run_traffic(sampler, steps):
    torch.manual_seed(0)
    chance, batch, tokens = random.Random(0), Batch(sampler), []
    for step in range(steps):
        for id in "abcdefgh" if step == 0 else chance.sample("abcdefgh", chance.randrange(2)):
            it = random_request(chance, VOCAB_SIZE, longest_prompt=chance.choice([9, 3000]))
            more = [
                {},
                {"logprobs": chance.randrange(21)},
                {"logprob_token_ids": [1, 2]},
                {"structured_outputs": "a grammar"},
                {"thinking_token_budget": 0},
            ]
            batch.add(
                id, replace(it, sampling_params=replace(it.sampling_params, **chance.choice(more)))
            )
        ids = chance.sample("abcdefgh", chance.randint(1, 8))
        rows = min(rows for rows in ROWS if rows >= len(ids))
        grammars = {
            row: np.full(100, -1, np.int32)
            for row, id in enumerate(ids)
            if batch.requests[id].sampling_params.structured_outputs
        }
        logits = np.random.default_rng(step).normal(0, 2, (rows, VOCAB_SIZE))
        tokens += batch.step(ids, Logits(logits, sampler.options.device), grammars)[0]
    return tokens


class Logits:
    """The model has made them: no operator of the sampler's does."""

    def __init__(self, values, device):
        self.values, self.device = values, device

    def clone(self):
        return torch.tensor(self.values).bfloat16().to(self.device)

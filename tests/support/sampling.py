"""Drive forge's sampler as a runner does, and draw random requests for it."""

import random
from dataclasses import replace

import numpy as np
import torch

from benchmarks.contenders import Params, Request
from forge_transforms.hpu.features.sampling.runtime import fast_draws
from forge_transforms.hpu.features.sampling.runtime.sampler import Rows, Sampler
from forge_transforms.hpu.features.sampling.runtime.settings import Options

VOCAB_SIZE = 300


def sampler(vocab_size=VOCAB_SIZE, device="cpu", **options):
    defaults = {"max_requests": 8, "fast_methods": fast_draws.METHODS}
    return Sampler(Options(torch.device(device), vocab_size, **defaults | options))


def request(prompt=(0,), output=(), **params):
    return Request(Params(**params), list(prompt), list(output))


class Batch:
    """Like async scheduling, it tells the sampler a request's output only when that arrives."""

    def __init__(self, sampler):
        self.sampler, self.requests, self.told = sampler, {}, {}

    def add(self, id, request):
        self.requests[id] = replace(request, output_token_ids=list(request.output_token_ids))
        self.resume(id)

    def resume(self, id):
        self.sampler.forget({id})
        it = self.requests[id]
        self.told[id] = replace(it, output_token_ids=list(it.output_token_ids))

    def length(self, id):
        return len(self.requests[id].prompt_token_ids) + len(self.requests[id].output_token_ids)

    def step(self, ids, logits, grammars=None):
        """The tokens of these requests, and their scores if any were asked for."""
        lengths = np.array([self.length(id) if id else 0 for id in ids])
        rows = Rows(list(ids), lengths, (), grammars or {})
        drawn = self.sampler(logits.clone(), rows, self.told)
        tokens = drawn.read_tokens()[: len(ids)]
        for id, token in zip(ids, tokens, strict=True):
            if id:
                self.requests[id].output_token_ids.append(token)
        return tokens, drawn.wanted and drawn.read_scores()


def draw_many(params, logits, count, **options):
    """Tokens for one row of logits: those of one request at `count` positions."""
    rows = Rows(["a"] * count, 1 + np.arange(count))
    known = {"a": Request(params)}
    return sampler(len(logits), **options)(logits.repeat(count, 1), rows, known).tokens.long()


def random_request(chance: random.Random, vocab_size=VOCAB_SIZE, longest_prompt=200):
    def ids(most):
        # Mostly from a few, so that the rules meet each other and the output.
        return [
            chance.randrange(chance.choice([8, vocab_size])) for _ in range(chance.randint(1, most))
        ]

    def maybe(**params):
        return params if chance.random() < 0.35 else {}

    params = {
        **maybe(repetition_penalty=chance.uniform(0.5, 2)),
        **maybe(frequency_penalty=chance.uniform(-2, 2)),
        **maybe(presence_penalty=chance.uniform(-2, 2)),
        **maybe(allowed_token_ids=[*ids(200), 8]),
        **maybe(logit_bias={id: chance.uniform(-5, 5) for id in ids(200)}),
        **maybe(min_tokens=chance.randint(1, 6), all_stop_token_ids=set(ids(3)) - {8}),
        **maybe(bad_words_token_ids=[[*ids(2)[1:], chance.randrange(8)] for _ in range(4)]),
    }
    if chance.random() < 0.7:
        params |= {
            "temperature": chance.uniform(0.3, 2),
            **maybe(top_k=chance.choice([1, 5, 40, 200])),
            **maybe(top_p=chance.choice([0.1, 0.5, 0.8, 0.95])),
            **maybe(min_p=chance.uniform(0, 0.3)),
            **maybe(seed=chance.randrange(-(2**63), 2**63)),
        }
    return request(ids(longest_prompt), **params)

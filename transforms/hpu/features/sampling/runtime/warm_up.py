"""Run each of the sampler's shapes once, so that no request of a common size has to compile."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from .sampler import Rows, Sampler
from .settings import Options
from .tables import GROWTH, NARROWEST, width_for

LONGEST_LIST = 512  # of allowed, biased, stop or banned ids
LONGEST_HISTORY = 8192  # of distinct prompt tokens and output, under a penalty
MOST_LOGPROBS = 32

_PLAIN = {
    **dict.fromkeys(("seed", "logprobs", "structured_outputs", "bad_words_token_ids")),
    **dict.fromkeys(("allowed_token_ids", "logit_bias")),
    **dict.fromkeys(("temperature", "top_k", "min_p", "min_tokens"), 0),
    **dict.fromkeys(("frequency_penalty", "presence_penalty"), 0.0),
    **dict.fromkeys(("top_p", "repetition_penalty"), 1.0),
}
# For each of some first rows: what its request asks for.
Case = list[dict[str, Any]]


def warm_up(options: Options, batches: Iterable[torch.Tensor], max_length: int) -> None:
    # A sampler of its own: Gaudi may only compile during a warm-up, and leave its tables unwritten.
    sampler = Sampler(replace(options, processors=None))
    for logits in batches:
        for case in _cases(options, len(logits), max_length):
            _run(sampler, logits, case)


def _cases(options: Options, num_rows: int, max_length: int) -> Iterator[Case]:
    counts = [*_steps(1, 2, num_rows - 1), num_rows]
    # Any stage before the draw widens the logits, and a draw has shapes of its own for those.
    for widening in ({}, {"logit_bias": {0: 1.0}}):
        yield from ([widening | it for it in case] for case in _draws(options, counts))
    for width in _steps(NARROWEST, GROWTH, LONGEST_LIST):
        ids = list(range(width))
        lists = {
            "allowed_token_ids": ids,
            "logit_bias": dict.fromkeys(ids, 1.0),
            "bad_words_token_ids": [[id] for id in ids],
            "all_stop_token_ids": ids,
            "min_tokens": 1,
            "structured_outputs": True,
        }
        for count in counts:
            yield [lists] * count
        yield [lists | {"structured_outputs": None}]
    if options.markers:
        yield [{"thinking_token_budget": 0, "prompt": options.markers.start}]
    penalties = {"repetition_penalty": 2.0, "frequency_penalty": 1.0}
    for width in _steps(NARROWEST, GROWTH, width_for(min(max_length + 1, LONGEST_HISTORY))):
        yield [{**penalties, "output": [0] * (width - 2)}]
    yield [{**penalties, "allowed_token_ids": [0]}]  # the tables shrink again


def _draws(options: Options, counts: list[int]) -> Iterator[Case]:
    yield [{}]
    for count in (1, MOST_LOGPROBS):
        yield [{"logprobs": count}]
        yield [{"logprob_token_ids": [0] * count, "temperature": 1.0}]
    yield [{"temperature": 1.0}, {"temperature": 1.0, "top_k": 1}]
    for method, seed in product(options.methods, (None, 0)):
        top_k, top_p = method.example
        random = {"temperature": 1.0, "top_k": top_k, "top_p": top_p, "min_p": 0.1, "seed": seed}
        yield from ([*[random] * count, {}] for count in counts)
        yield [*[random] * (counts[-1] - 1), {}]


def _steps(size: int, factor: int, largest: int) -> Iterator[int]:
    while size <= largest:
        yield size
        size *= factor


def _run(sampler: Sampler, logits: torch.Tensor, case: Case) -> None:
    case = case[: len(logits)]
    # Equal rows share a request, since there may be more rows than the engine has requests.
    ids: list[Any] = [str(case.index(asked)) for asked in case]
    known = {
        id: SimpleNamespace(
            sampling_params=SimpleNamespace(**_PLAIN | asked),
            prompt_token_ids=asked.get("prompt", [0]),
            output_token_ids=asked.get("output", []),
        )
        for id, asked in dict(zip(ids, case, strict=True)).items()
    }
    lengths = [len(known[id].prompt_token_ids) + len(known[id].output_token_ids) for id in ids]
    grammars = {0: np.full(1, -1, np.int32)} if case[0].get("structured_outputs") else {}
    # A seed's noise is made ahead from the second step on.
    for _ in range(1 if case[0].get("seed") is None else 2):
        sampler(logits, Rows(ids, np.array(lengths), (), grammars), known)
    sampler.forget(ids)

"""Logprobs work for any batch size, whether or not the sampler is compiled."""

from collections.abc import Callable
from typing import Any

import torch

from . import NotNeeded, expect
from ._support import has_module

VOCABULARY = 32


def probe_eager() -> None:
    _check_ranks(_sampler().gather_logprobs)


def probe_compiled() -> None:
    _check_ranks(_compiled(_sampler().gather_logprobs))


def probe_chosen_tokens() -> None:
    sampler = _sampler()
    method = getattr(sampler, "gather_specific_token_logprobs", None)
    if not method or "batched_count_greater_than" not in method.__code__.co_names:
        raise NotNeeded("batched_count_greater_than has no second caller")
    gather = sampler().gather_specific_token_logprobs
    for variant in (gather, _compiled(gather)):
        for rows in (2, 3):
            logprobs, tokens = _batch(rows)
            _expect_ranks(variant(logprobs, {0: [5]}, tokens), rows)


def probe_empty_batch() -> None:
    _sampler()
    from vllm.v1.sample.ops.logprobs import batched_count_greater_than

    logprobs, _ = _batch(0)
    counts = batched_count_greater_than(logprobs, logprobs[:, :1])
    expect(counts.shape == (0,), f"an empty batch gave counts of shape {tuple(counts.shape)}")


def _sampler() -> Any:
    if not has_module("vllm.v1.sample.sampler") and not has_module("vllm.v1.sample.ops.logprobs"):
        raise NotNeeded("batched_count_greater_than is gone, with the sampler that called it")
    from vllm.v1.sample.sampler import Sampler

    return Sampler


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """As Intel's plugin compiles the sampler."""
    return torch.compile(function, backend="hpu_backend", dynamic=False)


def _batch(rows: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Row `i` samples token `i`, whose rank is `i + 1`."""
    falling = -torch.arange(VOCABULARY, dtype=torch.float32, device="hpu")
    return falling.repeat(rows, 1), torch.arange(rows, device="hpu")


def _check_ranks(gather_logprobs: Callable[..., Any]) -> None:
    for rows in (1, 2, 3):
        logprobs, tokens = _batch(rows)
        _expect_ranks(gather_logprobs(logprobs, 2, tokens), rows)


def _expect_ranks(result: Any, rows: int) -> None:
    ranks = result.selected_token_ranks.tolist()
    expect(ranks == list(range(1, rows + 1)), f"the sampled tokens got the ranks {ranks}")

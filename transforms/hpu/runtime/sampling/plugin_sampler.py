"""Sample for Intel's model runner, which reorders its batch and samples padded parts of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from itertools import filterfalse
from typing import Any

import numpy as np
import torch

from . import custom
from .logprobs import Report
from .output_rules import Markers
from .requests import Options
from .sampler import Rows, Sampler
from .shapes import Array

REJECTED = -1  # vLLM's mark for the places after the last accepted token


@dataclass
class Step:
    drafts: dict[str, list[int]] = field(default_factory=dict)
    grammars: dict[str, Array] = field(default_factory=dict)  # a row for each draft, and one more
    # For each call of the sampler: its scores, and by request the rows whose tokens count.
    reports: list[tuple[Report, dict[str, range]]] = field(default_factory=list)


def sampler_of(runner: Any) -> Sampler:
    if not hasattr(runner, "_forge_sampler"):
        runner._forge_sampler = Sampler(_options(runner))
    return runner._forge_sampler  # type: ignore[no-any-return]


def forget(runner: Any, scheduler_output: Any) -> None:
    """Drop the requests that leave the batch. One that returns brings its tokens along."""
    sampler = sampler_of(runner)
    known, scheduled = sampler.requests.settings, scheduler_output.num_scheduled_tokens
    waiting = {*filterfalse(scheduled.__contains__, known)}
    # An id may come again at once: as another request, or with more of a streamed prompt.
    sampler.forget(waiting | {request.req_id for request in scheduler_output.scheduled_new_reqs})


def begin_step(runner: Any, scheduler_output: Any, grammar_output: Any) -> None:
    step = runner._forge_step = Step(scheduler_output.scheduled_spec_decode_tokens)
    if grammar_output and (ids := grammar_output.structured_output_request_ids):
        masks, start = grammar_output.grammar_bitmask, 0
        counts = [1 + len(step.drafts.get(id, ())) for id in ids]
        # Later releases leave each request room for as many drafts as there can be.
        room = len(masks) // len(ids) if len(masks) > sum(counts) else None
        for id, count in zip(ids, counts, strict=True):
            step.grammars[id], start = masks[start : start + count], start + (room or count)


def sample(runner: Any, logits: torch.Tensor, request_ids: list[str]) -> Any:
    """vLLM's `SamplerOutput`, with a row for each request and for the padding after them."""
    from vllm.v1.outputs import SamplerOutput

    step, batch = runner._forge_step, runner.input_batch
    places = _places(batch, request_ids)
    lengths = np.maximum(batch.num_computed_tokens_cpu[places] + 1, batch.num_prompt_tokens[places])
    if step.drafts and any(step.drafts.get(id) for id in request_ids):
        return SamplerOutput(_verify_drafts(runner, logits, request_ids, lengths), None)

    ids: list[Any] = request_ids
    # Under async scheduling, a prompt that is not finished has a row too, and its token is dropped.
    if unfinished := getattr(runner, "invalid_req_indices", None):
        ids = [None if at in unfinished else id for id, at in zip(ids, places, strict=True)]
    grammars = {}
    if step.grammars:
        grammars = {row: step.grammars[id][0] for row, id in enumerate(ids) if id in step.grammars}
    tokens, report = sampler_of(runner)(logits, Rows(ids, lengths, (), grammars), runner.requests)
    if report:
        step.reports.append((report, {id: range(at, at + 1) for at, id in enumerate(ids) if id}))
    return SamplerOutput(tokens.int().unsqueeze(1), None)


def _places(batch: Any, request_ids: list[str]) -> Array:
    if request_ids == batch.req_ids[: len(request_ids)]:  # as those that decode are
        return np.arange(len(request_ids))
    return np.array([batch.req_id_to_index[id] for id in request_ids], np.int64)


def _verify_drafts(
    runner: Any, logits: torch.Tensor, request_ids: Sequence[str], lengths: Array
) -> torch.Tensor:
    """Sample at every position, and keep the tokens up to the first that differs from its draft.

    The drafts are not random, so this accepts them as often as rejection sampling does.
    """
    step = runner._forge_step
    drafts = [step.drafts.get(id, []) for id in request_ids]
    rows_each = 1 + max(map(len, drafts))
    ids: list[str | None] = []
    proposed: list[int] = []
    grammars: dict[int, Array] = {}
    for id, own in zip(request_ids, drafts, strict=True):
        grammars |= dict(enumerate(step.grammars.get(id, ()), len(ids)))
        ids += [id] * (len(own) + 1) + [None] * (rows_each - len(own) - 1)
        proposed += [max(token, 0) for token in own] + [0] * (rows_each - len(own))
    lengths = (lengths[:, None] + np.arange(rows_each)).ravel()
    rows = Rows(ids, lengths, proposed, grammars)
    tokens, report = sampler_of(runner)(logits, rows, runner.requests)

    sampled = tokens.int().cpu().numpy().reshape(-1, rows_each)
    accepted, counted = np.full_like(sampled, REJECTED), {}
    for at, (id, own) in enumerate(zip(request_ids, drafts, strict=True)):
        count = 1 + next((i for i, token in enumerate(own) if token != sampled[at, i]), len(own))
        accepted[at, :count] = sampled[at, :count]
        counted[id] = range(at * rows_each, at * rows_each + count)
    if report:
        step.reports.append((report, counted))
    return torch.from_numpy(accepted)


def logprobs(runner: Any) -> Any:
    """vLLM's `LogprobsLists` of this step: an entry for each token, in the order of the batch."""
    from vllm.v1.outputs import LogprobsLists

    reports, batch = runner._forge_step.reports, runner.input_batch
    if not reports:
        return None
    counts = {id: len(rows) for _, counted in reports for id, rows in counted.items()}
    starts = np.cumsum([0, *(counts.get(id, 0) for id in batch.req_ids)]).tolist()
    shape = starts[-1], 1 + max(report.count for report, _ in reports)
    ids, values = np.zeros(shape, np.int32), np.full(shape, -np.inf, np.float32)
    ranks = np.zeros(starts[-1], np.int64)
    for report, counted in reports:
        scores = report.read()
        rows = [row for own in counted.values() for row in own]
        to = [
            starts[batch.req_id_to_index[id]] + ahead
            for id, own in counted.items()
            for ahead in range(len(own))
        ]
        ids[to, : report.count + 1] = scores.ids[rows]
        values[to, : report.count + 1] = scores.values[rows]
        ranks[to] = scores.ranks[rows]
    return LogprobsLists(ids, values, ranks, starts)


def _options(runner: Any) -> Options:
    config, device = runner.vllm_config, torch.device(runner.device)
    # The runner compiles its own sampler where its settings say so.
    is_compiled = isinstance(runner.sampler, torch._dynamo.OptimizedModule)
    return Options(
        device=device,
        vocab_size=runner.input_batch.vocab_size,
        max_requests=runner.input_batch.max_num_reqs,
        seed=config.model_config.seed or 0,
        logprobs_mode=config.model_config.logprobs_mode,
        backend="hpu_backend" if is_compiled else None,
        fast_methods=getattr(runner, "forge_fast_draws", ()),
        markers=_markers(getattr(config, "reasoning_config", None)),
        processors=custom.pool_of(runner.input_batch.logitsprocs, config, device),
    )


def _markers(reasoning: Any) -> Markers | None:
    if not (
        reasoning and reasoning.reasoning_start_token_ids and reasoning.reasoning_end_token_ids
    ):
        return None
    end = reasoning.reasoning_end_token_ids
    natural_end = getattr(reasoning, "natural_reasoning_end_token_ids", None)
    # This module counts from the first start. The kernel that replaced it counts from the last.
    restarts = not find_spec("vllm.v1.sample.thinking_budget_state")
    return Markers(reasoning.reasoning_start_token_ids, end, natural_end or end, restarts)

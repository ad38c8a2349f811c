"""Logits processors for one call of vLLM's sampler, built from each row's sampling parameters."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from . import bias_kernel as kernel
from .bias_kernel import Tokens


class Row(NamedTuple):
    params: Any  # vLLM's SamplingParams
    too_short: bool  # whether the request has yet to reach its min_tokens


def is_plain(row: Row) -> bool:
    params = row.params
    return not (row.too_short or params.logit_bias or params.allowed_token_ids or params.min_p)


@dataclass(frozen=True)
class AllowList:
    tokens: Tokens
    rows: torch.Tensor | None

    def apply(self, logits: torch.Tensor) -> torch.Tensor:
        kernel.keep_only(logits, self.tokens, self.rows)
        return logits


@dataclass(frozen=True)
class Bias:
    tokens: Tokens
    bias: torch.Tensor

    def apply(self, logits: torch.Tensor) -> torch.Tensor:
        kernel.add_bias(logits, self.tokens, self.bias)
        return logits


@dataclass(frozen=True)
class StopMask:
    tokens: Tokens
    # A grammar may leave nothing but a stop token, and then it wins over min_tokens.
    with_grammar: torch.Tensor | None

    def apply(self, logits: torch.Tensor) -> torch.Tensor:
        before = kernel.mask_tokens(logits, self.tokens)
        if self.with_grammar is not None:
            asked = Tokens(self.tokens.ids, self.with_grammar)
            kernel.restore_if_all_masked(logits, asked, before, None)
        return logits


@dataclass(frozen=True)
class MinP:
    log_min_p: torch.Tensor  # [rows, 1]; -inf in a row without min_p

    def apply(self, logits: torch.Tensor) -> torch.Tensor:
        unlikely = logits < logits.amax(1, keepdim=True) + self.log_min_p
        return logits.masked_fill_(unlikely, kernel.MASKED)


class Processors(NamedTuple):
    before_temperature: list[AllowList | Bias | StopMask]
    after_temperature: list[MinP]


def build_processors(rows: Sequence[Row | None], logits: torch.Tensor) -> Processors:
    """Only the processors that some row needs. A row that is None stays as it is."""
    device, vocab_size = logits.device, logits.shape[1]
    present = {at: row for at, row in enumerate(rows) if row}

    def upload(array: Any) -> torch.Tensor:
        return torch.from_numpy(array).to(device, non_blocking=True)

    def column(values: dict[int, Any], default: Any, dtype: type) -> torch.Tensor:
        return upload(np.array([[values.get(at, default)] for at in range(len(rows))], dtype))

    def table(values: dict[int, list[Any]], dtype: type) -> torch.Tensor:
        width = min(kernel.index_width(max(map(len, values.values()))), vocab_size)
        padded: Any = np.zeros((len(rows), width), dtype)
        for at, row in values.items():
            padded[at] = row[0]
            padded[at, : len(row)] = row
        return upload(padded)

    def tokens(ids: dict[int, list[int]]) -> Tokens:
        return Tokens(table(ids, np.int64), column(dict.fromkeys(ids, True), False, bool))

    def valid(ids: dict[int, Collection[int] | None]) -> dict[int, list[int]]:
        # vLLM lets some ids outside the vocabulary through, and a scatter would fail on them.
        kept = {at: [i for i in set(row or ()) if 0 <= i < vocab_size] for at, row in ids.items()}
        return {at: row for at, row in kept.items() if row}

    built = Processors([], [])
    if allowed := valid({at: row.params.allowed_token_ids for at, row in present.items()}):
        swept = kernel.row_index(list(allowed), len(rows), device)
        built.before_temperature.append(AllowList(tokens(allowed), swept))
    if biased := valid({at: row.params.logit_bias for at, row in present.items()}):
        bias = {at: [present[at].params.logit_bias[i] for i in ids] for at, ids in biased.items()}
        built.before_temperature.append(Bias(tokens(biased), table(bias, np.float32)))
    if stops := valid(
        {at: r.params.all_stop_token_ids for at, r in present.items() if r.too_short}
    ):
        grammars = {at: True for at in stops if present[at].params.structured_outputs}
        with_grammar = column(grammars, False, bool) if grammars else None
        built.before_temperature.append(StopMask(tokens(stops), with_grammar))
    if min_p := {at: math.log(r.params.min_p) for at, r in present.items() if r.params.min_p}:
        built.after_temperature.append(MinP(column(min_p, kernel.MASKED, np.float32)))
    return built

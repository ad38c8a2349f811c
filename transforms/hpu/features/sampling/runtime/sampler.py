"""A sampler whose state follows the request: each call names its requests, row by row.

The stages run in the order of vLLM's own sampler.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import torch

from ....runtime.plugin.requests import SamplingParams
from ....runtime.sampling.bias_kernel import MASKED
from ....runtime.sampling.shapes import Array, compiled, upload
from . import draws, noise, output_rules
from .batch import Batch
from .groups import knobs_of
from .logprobs import Report, log_softmax
from .requests import NO_LOGPROBS, Options, Requests


class Known(Protocol):
    """A request, as far as it was known when it joined the batch."""

    sampling_params: SamplingParams
    prompt_token_ids: list[int]
    output_token_ids: list[int]


class Rows(NamedTuple):
    """Whose the rows of the logits are. Further rows, and those of None, are padding."""

    ids: list[str | None]
    lengths: Array  # how many tokens come before the one that is sampled, with the prompt
    drafts: Sequence[int] = ()  # the token that was proposed for each row; any where none was
    grammars: Mapping[int, Array] = {}  # by row: a bit for each token that is allowed


class Sampler:
    def __init__(self, options: Options) -> None:
        self.options, self.requests = options, Requests(options)
        self._batch: Batch | None = None

    def forget(self, ids: set[str]) -> None:
        for id in sorted(filter(self.requests.settings.__contains__, ids)):
            self.requests.remove(id)
            self._batch = None

    def __call__(
        self, logits: torch.Tensor, rows: Rows, known: Mapping[str, Known]
    ) -> tuple[torch.Tensor, Report | None]:
        """A token for each row."""
        batch = self._batch_of(rows.ids, logits.shape[0], known)
        if rows.grammars:
            _apply_grammars(logits, rows.grammars)
        mode, backend = self.options.logprobs_mode, self.options.backend
        scores = None
        if batch.logprobs != NO_LOGPROBS and mode.startswith("raw"):
            scores = self.scores(logits)
        if batch.is_plain:
            tokens = compiled(draws.greedy, backend)(logits)
        else:
            logits = logits.float()
            tokens = self._sample(logits, batch, rows)
        if batch.logprobs == NO_LOGPROBS:
            return tokens, None
        if scores is None:
            scores = self.scores(self._as_drawn(logits, batch))
        return tokens, Report(scores, tokens, batch.logprobs, batch.chosen_ids, backend)

    def scores(self, logits: torch.Tensor) -> torch.Tensor:
        if self.options.logprobs_mode.endswith("logits"):
            return logits.to(torch.float32, copy=True)
        return compiled(log_softmax, self.options.backend)(logits)

    def _batch_of(self, ids: list[str | None], num_rows: int, known: Mapping[str, Known]) -> Batch:
        if self._batch and self._batch.num_rows == num_rows and self._batch.ids == ids:
            return self._batch
        # In the order of the rows, so that every card gives a request the same seed.
        for id in sorted({*ids} - {None} - self.requests.settings.keys(), key=ids.index):
            assert id is not None
            it = known[id]
            self.requests.add(id, it.sampling_params, it.prompt_token_ids, it.output_token_ids)
        self._batch = Batch(self.requests, ids, num_rows)
        return self._batch

    def _sample(self, logits: torch.Tensor, batch: Batch, rows: Rows) -> torch.Tensor:
        generated = batch.generated(rows.lengths)
        banned, forced = _rules(batch, generated, rows.drafts)
        output_rules.ban(logits, banned)
        if batch.edit:
            batch.edit.apply(logits, batch.early_stops(generated))
        for row, processors in batch.processors.items():
            processors.before_penalties(logits[row : row + 1])
        if batch.penalties:
            batch.penalties.advance(generated)
            if rows.drafts:
                drafts = np.pad(rows.drafts, (0, len(logits) - len(rows.drafts)))
                batch.penalties.note(upload(drafts, logits.device))
            batch.penalties.apply(logits)
        for row, processors in batch.processors.items():
            processors.after_penalties(logits[row : row + 1])
        output_rules.force(logits, forced)
        for row, processors in batch.processors.items():
            if processors.follow_temperature:
                processors.after_temperature(logits[row : row + 1])

        tokens = batch.groups.draw(logits, generated, self._noise if batch.groups.random else None)
        if batch.penalties:
            batch.penalties.note(tokens)
        if batch.outputs:
            copy = output_rules.HostCopy(tokens)
            for row, output in batch.outputs.items():
                output.expect(int(generated[row]), copy, row)
        return tokens

    def _as_drawn(self, logits: torch.Tensor, batch: Batch) -> torch.Tensor:
        if not batch.groups.random:
            return logits
        knobs = knobs_of(batch.settings, logits.device)
        filtered = compiled(draws.filtered, self.options.backend)
        return filtered(draws.without_unlikely(logits, knobs), knobs)

    @cached_property
    def _noise(self) -> torch.Tensor:
        return upload(noise.variates(), self.options.device)


def _rules(
    batch: Batch, generated: Array, drafts: Sequence[int]
) -> tuple[dict[int, list[int]], dict[int, list[int]]]:
    """By row: the tokens that it may not take, and the one that it must."""
    banned, forced = {}, {}
    for row, output in batch.outputs.items():
        output.go_to(position := int(generated[row]))
        if ids := output.banned():
            banned[row] = ids
        if ids := output.forced():
            forced[row] = ids
        if drafts:
            output.put(position, drafts[row])
    return banned, forced


def _apply_grammars(logits: torch.Tensor, grammars: Mapping[int, Array]) -> None:
    num_rows, vocab_size = logits.shape
    words = np.full((num_rows, -(-vocab_size // 32)), -1, np.int32)
    for row, allowed in grammars.items():
        words[row] = 0
        words[row, : len(allowed)] = allowed[: words.shape[1]]
    bits = upload(np.int32(1) << np.arange(32, dtype=np.int32), logits.device)
    refused = (upload(words, logits.device)[:, :, None] & bits) == 0
    logits.masked_fill_(refused.flatten(1)[:, :vocab_size], MASKED)

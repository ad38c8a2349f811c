"""A sampler whose state follows the request: each call names its requests, row by row.

The stages run in the order of vLLM's own sampler.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import filterfalse
from typing import NamedTuple, Protocol

import numpy as np
import torch

from ....runtime.plugin.requests import SamplingParams
from ....runtime.sampling.bias_kernel import MASKED
from ....runtime.sampling.shapes import Array, upload, upload_together, zero_padded
from . import draws, noise, output_rules
from .batch import Batch
from .drawn import Drawn
from .output_rules import BANNED, FORCED
from .requests import Requests
from .settings import Options

Sent = Mapping[object, torch.Tensor]  # the parts of a step's one upload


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

    def forget(self, ids: Iterable[str]) -> None:
        for id in ids:
            if id in self.requests.settings:
                self.requests.remove(id)
                self._batch = None

    def __call__(self, logits: torch.Tensor, rows: Rows, known: Mapping[str, Known]) -> Drawn:
        """A token for each row."""
        batch = self._batch_of(rows.ids, logits.shape[0], known)
        if rows.grammars:
            self._apply_grammars(logits, rows.grammars)
        scores = None
        if batch.logprobs and self.options.logprobs_mode.startswith("raw"):
            scores = self.scores(logits)
        sent: Sent = {}
        if batch.changes_logits or batch.seeded:
            generated = batch.generated(rows.lengths)
        if batch.seeded or batch.outputs or batch.penalties:
            sent = self._send(batch, generated, rows.drafts)
        if batch.changes_logits:
            logits = logits.float()
            _change(logits, batch, generated, sent)
        tokens = logits.argmax(1) if batch.has_greedy else None
        for group in batch.groups:
            seeded = group.seeds.noise(self._noise, sent.get(group)) if group.seeds else None
            tokens = group(logits, seeded, tokens)
        assert tokens is not None
        if batch.penalties:
            batch.penalties.note(tokens)
        if batch.logprobs and scores is None:
            scores = self.scores(_as_drawn(logits, batch))
        drawn = Drawn(tokens, batch.logprobs, scores)
        for row, output in batch.outputs.items():
            output.expect(int(generated[row]), drawn, row)
        return drawn

    def scores(self, logits: torch.Tensor) -> torch.Tensor:
        if self.options.logprobs_mode.endswith("logits"):
            return logits.to(torch.float32, copy=True)
        return logits.log_softmax(1, dtype=torch.float32)

    def _batch_of(self, ids: list[str | None], num_rows: int, known: Mapping[str, Known]) -> Batch:
        if self._batch and self._batch.num_rows == num_rows and self._batch.ids == ids:
            return self._batch
        # In the order of the rows, so that every card gives a request the same seed.
        for id in filterfalse(self.requests.settings.__contains__, filter(None, ids)):
            it = known[id]
            self.requests.add(id, it.sampling_params, it.prompt_token_ids, it.output_token_ids)
        self._batch = Batch(self.requests, ids, num_rows)
        return self._batch

    def _send(self, batch: Batch, generated: Array, drafts: Sequence[int]) -> Sent:
        """All that changes from step to step."""
        arrays: dict[object, Array] = {}
        for group, seeds in batch.seeded.items():
            if (walks := seeds.to_send(generated[group.rows])) is not None:
                arrays[group] = walks
        if batch.outputs:
            for name, ids in zip((BANNED, FORCED), _rules(batch, generated, drafts), strict=True):
                arrays.update(output_rules.by_row(name, ids, batch.num_rows).items())
        if batch.penalties:
            arrays["seen"] = batch.penalties.advance(generated)
            if drafts:
                arrays["drafts"] = zero_padded(drafts, batch.num_rows, np.int64)
        return upload_together(arrays, batch.device)

    def _apply_grammars(self, logits: torch.Tensor, grammars: Mapping[int, Array]) -> None:
        num_rows, vocab_size = logits.shape
        words = np.full((num_rows, -(-vocab_size // 32)), -1, np.int32)
        for row, allowed in grammars.items():
            words[row] = 0
            words[row, : len(allowed)] = allowed[: words.shape[1]]
        refused = (upload(words, logits.device)[:, :, None] & self._bits) == 0
        logits.masked_fill_(refused.flatten(1)[:, :vocab_size], MASKED)

    @cached_property
    def _bits(self) -> torch.Tensor:
        return upload(np.int32(1) << np.arange(32, dtype=np.int32), self.options.device)

    @cached_property
    def _noise(self) -> torch.Tensor:
        return upload(noise.variates(), self.options.device)


def _change(logits: torch.Tensor, batch: Batch, generated: Array, sent: Sent) -> None:
    output_rules.ban(logits, sent)
    if batch.lists:
        batch.lists.apply(logits, generated)
    for row, processors in batch.processors.items():
        processors.before_penalties(logits[row : row + 1])
    if batch.penalties:
        batch.penalties.go_to(sent["seen"])
        if "drafts" in sent:
            batch.penalties.note(sent["drafts"])
        batch.penalties.apply(logits)
    for row, processors in batch.processors.items():
        processors.after_penalties(logits[row : row + 1])
    output_rules.force(logits, sent)
    for row, processors in batch.processors.items():
        if processors.follow_temperature:
            processors.after_temperature(logits[row : row + 1])


def _as_drawn(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    if not (knobs := batch.knobs):
        return logits
    return draws.filtered(draws.without_unlikely(logits, knobs), knobs) / knobs.temperature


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

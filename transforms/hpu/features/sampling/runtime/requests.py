"""What the sampler keeps of each request, from its arrival until it leaves the batch."""

import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import repeat
from typing import Any

import numpy as np

from ....runtime.plugin.requests import SamplingParams
from ....runtime.sampling.bias_kernel import MASKED, NO_BIAS
from ....runtime.sampling.shapes import Array
from . import custom
from .draws import Method
from .output_rules import Output
from .settings import GREEDY, NO_LOGPROBS, RECORD, Kind, Options, Settings, kind_of
from .tables import Table

Fields = dict[str, Any]  # some of those of `Settings`
# Beyond these, a setting changes the answer no more, and float32 would overflow.
_STRONGEST, _LARGEST = 1e6, 1e20


@dataclass
class Requests:
    options: Options
    settings: dict[str, Settings] = field(default_factory=dict)
    kinds: dict[str | None, Kind] = field(default_factory=dict)
    outputs: dict[str, Output] = field(default_factory=dict)
    processors: dict[str, custom.Processors] = field(default_factory=dict)
    chosen_ids: dict[str, list[int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        size = self.options.max_requests, self.options.device
        self.listed, self.seen = Table(*size, np.float32(NO_BIAS)), Table(*size)
        self._packed: dict[str | None, bytes] = {None: Settings().packed()}
        self._seeds = random.Random(self.options.seed)
        self._first_that_fits = lru_cache(256)(partial(_first_that_fits, self.options.methods))

    def records(self, ids: Iterable[str | None]) -> Array:
        """The settings of these rows, as one array with a field for each."""
        return np.frombuffer(bytearray().join(map(self._packed.__getitem__, ids)), RECORD)

    def add(self, id: str, params: SamplingParams, prompt: list[int], output: list[int]) -> None:
        if params.bad_words_token_ids or self.options.markers or self.options.processors:
            self._follow_output(id, params, prompt, output)
        logprobs = self._count_logprobs(id, params)
        lists, penalties = self._lists(params), self._penalties(params, prompt, output)
        method, knobs, seed = GREEDY, {}, 0
        if params.temperature:
            method, knobs = self._method(params, logprobs), self._knobs(id, params)
            # One without a seed draws as if it had one, while it shares a group with such.
            seed = self._seeds.getrandbits(64) if params.seed is None else params.seed % 2**64
        draw: Fields = {"seed": seed, "kth": self.options.vocab_size - 1, **knobs}
        settings = Settings(len(prompt), method, **lists, **penalties, **draw)
        self.settings[id], self._packed[id] = settings, settings.packed()
        self.kinds[id] = kind_of(
            method, (*knobs,), params.seed is not None, bool(lists), bool(penalties), logprobs
        )

    def remove(self, id: str) -> None:
        settings = self.settings.pop(id)
        self.listed.release(settings.listed)
        self.seen.release(settings.seen)
        if processors := self.processors.pop(id, None):
            processors.release()
        for kept in (self._packed, self.kinds, self.outputs, self.chosen_ids):
            kept.pop(id, None)

    def _follow_output(
        self, id: str, params: SamplingParams, prompt: list[int], output: list[int]
    ) -> None:
        markers, pool = self.options.markers, self.options.processors
        budget = getattr(params, "thinking_token_budget", None)
        thinking = (markers, budget) if markers and budget is not None and budget >= 0 else None
        words = [w for w in params.bad_words_token_ids or () if self._in_vocab(w[-1:])]
        if words or thinking or pool:
            self.outputs[id] = Output(prompt, output, words, thinking)
        if pool:
            self.processors[id] = pool.open(params, prompt, self.outputs[id].tokens)

    def _count_logprobs(self, id: str, params: SamplingParams) -> int:
        if chosen := getattr(params, "logprob_token_ids", None):
            self.chosen_ids[id] = chosen
            return len(chosen)
        if params.logprobs is None:
            return NO_LOGPROBS
        return count_of(params.logprobs, self.options.vocab_size)

    def _lists(self, params: SamplingParams) -> Fields:
        """One list for allowed, biased and stop ids, so that one edit of the logits does all."""
        if not (params.allowed_token_ids or params.logit_bias or params.min_tokens):
            return {}
        allowed, bias = self._in_vocab(params.allowed_token_ids or ()), params.logit_bias or {}
        stops = self._in_vocab(params.all_stop_token_ids if params.min_tokens else ())
        if allowed:
            stops &= allowed
        others = (allowed or self._in_vocab(bias)) - stops
        if not (ids := [*others, *stops]):
            return {}
        if bias and max(map(abs, bias.values())) > _LARGEST:
            bias = {id: _finite(amount) for id, amount in bias.items()}
        amounts = np.fromiter(map(bias.get, ids, repeat(NO_BIAS)), np.float32, len(ids))
        return {
            "has_allow_list": bool(allowed),
            "min_tokens": params.min_tokens if stops else 0,
            "first_stop": len(others),
            "restores_stops": bool(stops) and params.structured_outputs is not None,
            "listed": self.listed.add(np.fromiter(ids, np.int64, len(ids)), amounts),
        }

    def _penalties(self, params: SamplingParams, prompt: list[int], output: list[int]) -> Fields:
        if params.repetition_penalty != 1:
            before = self._in_vocab(prompt)
        elif params.frequency_penalty or params.presence_penalty:
            before = {0}  # a list is read up to its last id, so it needs one
        else:
            return {}
        return {
            "repetition": min(max(params.repetition_penalty, 1 / _STRONGEST), _STRONGEST),
            "frequency": params.frequency_penalty,
            "presence": params.presence_penalty,
            "output_start": max(len(before), 1),
            "seen": self.seen.add(np.array([*before, *output], np.int64)),
        }

    def _method(self, params: SamplingParams, logprobs: int) -> int:
        # A token must be drawn from the very distribution that is reported with it.
        reports = logprobs != NO_LOGPROBS and "processed" in self.options.logprobs_mode
        first = len(self.options.fast_methods) if reports else 0
        return self._first_that_fits(first, self._top_k(params), params.top_p)

    def _knobs(self, id: str, params: SamplingParams) -> Fields:
        """Only those that change the draw."""
        knobs: Fields = {}
        if top_k := self._top_k(params):
            knobs["kth"] = top_k - 1
        if params.top_p < 1:
            knobs["top_p"] = params.top_p
        if id not in self.processors or not self.processors[id].follow_temperature:
            knobs["temperature"] = min(params.temperature, _LARGEST)
            if params.min_p:
                knobs["log_min_p"] = math.log(params.min_p)
        return knobs

    def _top_k(self, params: SamplingParams) -> int:
        return params.top_k if 0 < params.top_k < self.options.vocab_size else 0

    def _in_vocab(self, ids: Iterable[int]) -> set[int]:
        """vLLM lets some ids outside the vocabulary through, and a scatter would fail on them."""
        found, vocab_size = {*ids}, self.options.vocab_size
        if not found or (min(found) >= 0 and max(found) < vocab_size):
            return found
        return {id for id in found if 0 <= id < vocab_size}


def _finite(bias: float) -> float:
    return bias if bias == MASKED else min(max(bias, -_LARGEST), _LARGEST)


def _first_that_fits(methods: Sequence[Method], first: int, top_k: int, top_p: float) -> int:
    return next(at for at in range(first, len(methods)) if methods[at].fits(top_k, top_p))


def count_of(logprobs: int, vocab_size: int) -> int:
    """-1 asks for all."""
    return vocab_size if logprobs < 0 else min(logprobs, vocab_size)

"""What the sampler keeps of each request, from its arrival until it leaves the batch."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import NamedTuple

import numpy as np
import torch

from ....runtime.plugin.requests import SamplingParams
from ....runtime.sampling.bias_kernel import MASKED, NO_BIAS
from ....runtime.sampling.shapes import Array, Backend
from . import custom, draws, noise
from .groups import GREEDY
from .output_rules import Markers, Output
from .tables import Table

NO_LOGPROBS = -1


@dataclass(frozen=True)
class Options:
    """What all requests of an engine share."""

    device: torch.device
    vocab_size: int
    max_requests: int
    seed: int = 0
    logprobs_mode: str = "raw_logprobs"
    backend: Backend = None
    fast_methods: Sequence[draws.Method] = ()
    markers: Markers | None = None
    processors: custom.Pool | None = None

    @property
    def methods(self) -> list[draws.Method]:
        return [*self.fast_methods, *draws.METHODS]


class Settings(NamedTuple):
    """A request in numbers. The defaults are those of a row that is padding."""

    is_real: bool = False
    prompt_length: int = 0
    method: int = GREEDY
    seed: int = 0
    temperature: float = 1.0
    kth: int = 0
    top_p: float = 1.0
    log_min_p: float = MASKED
    repetition: float = 1.0
    frequency: float = 0.0
    presence: float = 0.0
    has_allow_list: bool = False
    min_tokens: int = 0
    first_stop: int = 0  # in its list, which ends with the stop ids
    restores_stops: bool = False
    logprobs: int = NO_LOGPROBS
    output_start: int = 1  # in its list of seen tokens
    # Its slot in each table.
    listed: int = 0
    seen: int = 0

    def packed(self) -> bytes:
        return np.array(tuple(self), _RECORD).tobytes()


_FORMATS = {bool: "?", int: "i8", float: "f4"}
_RECORD = np.dtype(
    [
        (name, "u8" if name == "seed" else _FORMATS[kind])
        for name, kind in Settings.__annotations__.items()
    ],
    align=True,
)
_PADDING = Settings().packed()


@dataclass
class Requests:
    options: Options
    settings: dict[str, Settings] = field(default_factory=dict)
    outputs: dict[str, Output] = field(default_factory=dict)
    processors: dict[str, custom.Processors] = field(default_factory=dict)
    chosen_ids: dict[str, list[int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        size = self.options.max_requests, self.options.device
        self.listed, self.seen = Table(*size, np.float32(NO_BIAS)), Table(*size)
        self._packed: dict[str | None, bytes] = {None: _PADDING}
        self._seeds = np.random.default_rng(self.options.seed % 2**64)

    def records(self, ids: Iterable[str | None]) -> Array:
        """The settings of these rows, as one array with a field for each."""
        return np.frombuffer(bytearray().join(map(self._packed.__getitem__, ids)), _RECORD)

    def add(self, id: str, params: SamplingParams, prompt: list[int], output: list[int]) -> None:
        self._follow_output(id, params, prompt, output)
        settings = Settings(
            is_real=True, prompt_length=len(prompt), logprobs=self._count_logprobs(id, params)
        )
        settings = self._with_lists(settings, params)
        settings = self._with_penalties(settings, params, prompt, output)
        settings = self._with_draw(settings, params, self.processors.get(id))
        self.settings[id], self._packed[id] = settings, settings.packed()

    def remove(self, id: str) -> None:
        settings = self.settings.pop(id)
        self.listed.release(settings.listed)
        self.seen.release(settings.seen)
        if processors := self.processors.pop(id, None):
            processors.release()
        for kept in (self._packed, self.outputs, self.chosen_ids):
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

    def _with_lists(self, settings: Settings, params: SamplingParams) -> Settings:
        """One list for allowed, biased and stop ids, so that one edit of the logits does all."""
        allowed, bias = self._in_vocab(params.allowed_token_ids or ()), params.logit_bias or {}
        stops = self._in_vocab(params.all_stop_token_ids if params.min_tokens else ())
        if allowed:
            stops &= allowed
        others = (allowed or self._in_vocab(bias)) - stops
        if not (ids := [*others, *stops]):
            return settings
        amounts = np.fromiter(map(bias.get, ids, repeat(NO_BIAS)), np.float32)
        return settings._replace(
            has_allow_list=bool(allowed),
            min_tokens=params.min_tokens if stops else 0,
            first_stop=len(others),
            restores_stops=bool(stops) and params.structured_outputs is not None,
            listed=self.listed.add(np.array(ids, np.int64), amounts),
        )

    def _with_penalties(
        self, settings: Settings, params: SamplingParams, prompt: list[int], output: list[int]
    ) -> Settings:
        if params.repetition_penalty != 1:
            before = self._in_vocab(prompt)
        elif params.frequency_penalty or params.presence_penalty:
            before = {0}  # a list is read up to its last id, so it needs one
        else:
            return settings
        return settings._replace(
            repetition=params.repetition_penalty,
            frequency=params.frequency_penalty,
            presence=params.presence_penalty,
            output_start=max(len(before), 1),
            seen=self.seen.add(np.array([*before, *output], np.int64)),
        )

    def _with_draw(
        self, settings: Settings, params: SamplingParams, processors: custom.Processors | None
    ) -> Settings:
        vocab_size, methods = self.options.vocab_size, self.options.methods
        top_k = params.top_k if 0 < params.top_k < vocab_size else 0
        settings = settings._replace(kth=(top_k or vocab_size) - 1)
        if params.temperature == 0:
            return settings
        # A token must be drawn from the very distribution that is reported with it.
        reports = settings.logprobs != NO_LOGPROBS and "processed" in self.options.logprobs_mode
        first = len(self.options.fast_methods) if reports else 0
        seed = self._seeds.integers(2**63) if params.seed is None else params.seed % 2**64
        is_tempered = processors and processors.follow_temperature
        return settings._replace(
            method=next(
                at for at in range(first, len(methods)) if methods[at].fits(top_k, params.top_p)
            ),
            seed=noise.scrambled(np.array([seed], np.uint64))[0],
            temperature=1.0 if is_tempered else params.temperature,
            log_min_p=math.log(params.min_p) if params.min_p and not is_tempered else MASKED,
            top_p=params.top_p,
        )

    def _in_vocab(self, ids: Iterable[int]) -> set[int]:
        """vLLM lets some ids outside the vocabulary through, and a scatter would fail on them."""
        vocab_size = self.options.vocab_size
        return {id for id in ids if 0 <= id < vocab_size}


def count_of(logprobs: int, vocab_size: int) -> int:
    """-1 asks for all."""
    return vocab_size if logprobs < 0 else min(logprobs, vocab_size)

"""What vLLM's sampler should make of one row of logits, in the order of its documentation.

An engine computes in bfloat16, so each logit is known only within `TOLERANCE`. Every step
therefore takes bounds, and gives the bounds of all that a right engine can get.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .traffic import Request
from .vocabulary import EOS, FLAT, THINK_END, THINK_START, text, tokens

Array = NDArray[np.float64]

TOLERANCE = 0.3
BOOST = 8.0
"""What the custom processors add."""
_ROUNDING = 1e-4  # of float32, in which the sampler works
_NEVER = -np.inf


@dataclass(frozen=True)
class Bounds:
    """`low` is minus infinity where a token may be ruled out, and `high` where it must be."""

    low: Array
    high: Array

    @classmethod
    def around(cls, logits: Array, tolerance: float = TOLERANCE) -> "Bounds":
        margin = np.full_like(logits, tolerance)
        margin[list(FLAT)] = min(tolerance, _ROUNDING)
        return cls(logits - margin, logits + margin)

    def only(self, allowed: Sequence[int]) -> "Bounds":
        kept = np.isin(np.arange(len(self.low)), allowed)
        return Bounds(np.where(kept, self.low, _NEVER), np.where(kept, self.high, _NEVER))

    def normalised(self) -> "Bounds":
        """A logprob is lowest where its logit is lowest and all the others are highest."""
        low, high = _share(self.low, self.high), _share(self.high, self.low)
        return Bounds(low - _ROUNDING, high + _ROUNDING)

    def ranks(self, token: int) -> range:
        """A rank counts the tokens that are at least as high."""
        best = int((self.low > self.high[token]).sum()) + 1
        return range(best, int((self.high >= self.low[token]).sum()) + 1)


def raw(logits: Bounds, request: Request, output: Sequence[int]) -> Bounds:
    """What reaches the sampler: vLLM applies a grammar before it."""
    said = text(output)
    if request.pattern:
        allowed = request.pattern[len(output)] if len(output) < len(request.pattern) else ""
        return logits.only(tokens(allowed) or [EOS])
    if request.choice:
        rests = [option[len(said) :] for option in request.choice if option.startswith(said)]
        return logits.only([tokens(rest)[0] if rest else EOS for rest in rests])
    return logits


def processed(logits: Bounds, request: Request, output: Sequence[int]) -> Bounds:
    """What the token is chosen from: the highest if greedy, else by softmax."""
    params = request.params
    if (forced := forced_token(request, output)) is not None:
        return Bounds(np.zeros_like(logits.low), np.zeros_like(logits.low)).only([forced])
    if allowed := params.get("allowed_token_ids"):
        logits = logits.only(allowed)
    low, high = (_adjust(side.copy(), request, output) for side in (logits.low, logits.high))
    if not (temperature := params.get("temperature", 1.0)):
        return _underflow(Bounds(low, high))
    bounds = Bounds(low / temperature, high / temperature)
    if params.get("min_p"):
        bounds = _min_p(bounds, params["min_p"])
    if params.get("top_k"):
        bounds = _top_k(bounds, params["top_k"])
    return _top_p(bounds, params["top_p"]) if "top_p" in params else _underflow(bounds)


def forced_token(request: Request, output: Sequence[int]) -> int | None:
    """Thinking that has used up its budget is ended, with each token of the end mark in turn."""
    budget = request.params.get("thinking_token_budget")
    history, start = text([*request.prompt, *output]), text(THINK_START)
    opened, closed = history.rfind(start), history.rfind(text(THINK_END))
    if budget is None or opened <= closed:
        return None
    if not request.restarts_thinking:
        opened = history.index(start, max(closed, text(request.prompt).rfind(start), 0))
    begins = opened + len(start)
    overrun = len(request.prompt) + len(output) - max(begins + budget, len(request.prompt))
    return THINK_END[overrun] if 0 <= overrun < len(THINK_END) else None


def _adjust(logits: Array, request: Request, output: Sequence[int]) -> Array:
    """Bans, biases and penalties. None lowers a logit by raising it, so bounds stay bounds."""
    params, history = request.params, [*request.prompt, *output]
    for *start, last in map(tokens, params.get("bad_words", ())):
        if not start or list(output[-len(start) :]) == start:
            logits[last] = _NEVER
    if len(output) < params.get("min_tokens", 0):
        logits[[EOS, *params.get("stop_token_ids", ())]] = _NEVER
    for token, bias in params.get("logit_bias", {}).items():
        logits[token] += bias
    boosts = np.zeros_like(logits)
    if places := params.get("extra_args", {}).get("echo"):
        boosts[history[-places:][0]] += BOOST
    if rota := params.get("extra_args", {}).get("rota"):
        boosts[rota[len(output) % len(rota)]] += BOOST
    if not request.has_slot_processors:
        logits += boosts

    seen, factor = logits[history], params.get("repetition_penalty", 1.0)
    logits[history] = np.where(seen > 0, seen / factor, seen * factor)
    counts = np.bincount(np.array(output, dtype=int), minlength=len(logits))
    logits -= counts * params.get("frequency_penalty", 0.0)
    logits -= (counts > 0) * params.get("presence_penalty", 0.0)
    return logits + boosts if request.has_slot_processors else logits


def _min_p(bounds: Bounds, min_p: float) -> Bounds:
    low, high = bounds.low, bounds.high
    rivals = np.full_like(high, high.max())
    rivals[high.argmax()] = np.partition(high, -2)[-2]
    return _keep(bounds, low >= rivals + np.log(min_p), high >= low.max() + np.log(min_p))


def _top_k(bounds: Bounds, k: int) -> Bounds:
    """Tokens that tie with the last kept one may be kept too."""
    low, high, ones = bounds.low, bounds.high, np.ones_like(bounds.low)
    at_most_above = _weight_above(high, ones, low) - (high > low)
    return _keep(bounds, at_most_above < k, _weight_above(low, ones, high) < k)


def _top_p(bounds: Bounds, top_p: float) -> Bounds:
    """A token is kept while those above it have less than `top_p` between them."""
    low, high = bounds.low, bounds.high
    light, heavy = np.exp(low - high.max()), np.exp(high - high.max())
    least = _weight_above(low, light, high)
    most_below = heavy.sum() - _weight_above(low, heavy, high)
    most = _weight_above(high, heavy, low) - heavy * (high > low)
    least_below = light.sum() - _weight_above(high, light, low) + light * (high > low)
    surely = most < top_p * (most + least_below)
    return _keep(bounds, surely, least <= top_p * (least + most_below))


def _underflow(bounds: Bounds) -> Bounds:
    """If another request has `top_p`, vLLM applies 1.0 here, which drops a probability of zero."""
    surely = bounds.low > bounds.high.max() + np.log(np.finfo(np.float32).tiny)
    return _keep(bounds, surely, bounds.high > _NEVER)


def _keep(bounds: Bounds, surely: NDArray[np.bool_], maybe: NDArray[np.bool_]) -> Bounds:
    return Bounds(np.where(surely, bounds.low, _NEVER), np.where(maybe, bounds.high, _NEVER))


def _weight_above(values: Array, weights: Array, limits: Array) -> Array:
    """For each limit, the weight of the values that exceed it."""
    order = np.argsort(-values)
    totals = np.concatenate([[0.0], np.cumsum(weights[order])])
    return totals[np.searchsorted(-values[order], -limits)]


def _share(own: Array, others: Array) -> Array:
    """Each token's log-softmax, with its own logit from one array and the rest from the other."""
    top = max(own.max(), others.max())
    weights = np.exp(others - top)
    with np.errstate(divide="ignore", invalid="ignore"):
        rest = np.log(np.maximum(weights.sum() - weights, 0)) + top
        return np.where(own > _NEVER, own - np.logaddexp(own, rest), _NEVER)

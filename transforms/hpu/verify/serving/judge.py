"""Judge an answer token by token. Each is compared with what follows the engine's own tokens."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import numpy as np

from . import logprobs, scores
from .chance import Pool
from .engine import MAX_LENGTH, Engine
from .scores import Array, Bounds
from .traffic import Answer, Completion, Request, Wrong
from .vocabulary import EOS, FLAT, SIZE, text

EMBEDDING_TOLERANCE = 0.08
"""A distance between vectors of length 1."""
_COINCIDENCE = -20.0  # the logprob of a completion that two right draws do not share


class Reference(Protocol):
    def logits(self, tokens: Sequence[int], adapter: int | None) -> Array: ...
    def embedding(self, tokens: Sequence[int]) -> Array: ...


class Judge:
    """Raises `Wrong`. What can only be judged in bulk goes to `pool`."""

    def __init__(self, reference: Reference, engine: Engine) -> None:
        self.reference, self.engine, self.pool = reference, engine, Pool()

    def check(self, request: Request, answer: Answer) -> None:
        if self.engine.embeds:
            self._check_embedding(request, answer)
            return
        if request.due and (start := int(answer.steps[0].partition(":")[0])) > request.due:
            raise Wrong(f"it arrived at step {request.arrives}, and waited until step {start}")
        wanted = request.params.get("n", 1)
        if not answer.aborted and sorted(answer.completions) != list(range(wanted)):
            raise Wrong(f"{len(answer.completions)} completions, not {wanted}")
        unlikely = []
        for completion in answer.completions.values():
            if self._check_tokens(request, completion) < _COINCIDENCE:
                unlikely.append(tuple(completion.tokens))
            self._check_ending(request, completion, answer.aborted)
        if len(set(unlikely)) < len(unlikely):
            raise Wrong("two completions of one request drew the same tokens")
        if answer.completions:
            self._check_prompt(request, answer)

    def check_replay(self, request: Request, answer: Answer, alone: Answer) -> None:
        """A seeded request gives the same tokens whoever shares its batch."""
        exact = set(request.params.get("allowed_token_ids", [EOS])) <= set(FLAT)
        if alone.completions.keys() != answer.completions.keys():
            raise Wrong("alone, it has another number of completions")
        for index, completion in answer.completions.items():
            first, second = completion.tokens, alone.completions[index].tokens
            if not exact:
                self.pool.add_replay(first, second)
            elif first != second:
                raise Wrong(f"its seed gave {first} in the batch, but {second} alone")

    def _check_tokens(self, request: Request, completion: Completion) -> float:
        """Gives the logprob of the draws."""
        output, params = completion.tokens, request.params
        if not all(0 <= token < SIZE for token in output):
            raise Wrong(f"{output} are not all tokens")
        wants_logprobs = "logprobs" in params or "logprob_token_ids" in params
        if (count := len(completion.logprobs or ())) != len(output) * wants_logprobs:
            raise Wrong(f"{count} entries of logprobs for {len(output)} tokens")

        rows = self.reference.logits([*request.prompt, *output[:-1]], request.adapter)
        total = 0.0
        for place, token in enumerate(output):
            row, earlier = rows[len(request.prompt) - 1 + place], output[:place]
            raw = scores.raw(Bounds.around(row), request, earlier)
            processed = scores.processed(raw, request, earlier)
            with _at(f"output {place}"):
                self._check_token(processed, token, greedy=not params["temperature"])
                if completion.logprobs:
                    self._check_logprobs(request, completion, place, raw, processed)
            if params["temperature"]:
                exact = scores.raw(Bounds.around(row, 0), request, earlier)
                chances = scores.processed(exact, request, earlier).high
                chances = chances - np.logaddexp.reduce(chances)
                self.pool.add_draw(chances, token, earlier, params["temperature"])
                total += chances[token] if np.isfinite(chances[token]) else 0
        return total

    @staticmethod
    def _check_token(processed: Bounds, token: int, greedy: bool) -> None:
        if processed.high[token] == -np.inf:
            raise Wrong(f"token {token} is ruled out; the best is {processed.high.argmax()}")
        if greedy and (gap := processed.low.max() - processed.high[token]) > 0:
            best = processed.low.argmax()
            raise Wrong(f"greedy token {token} lies below {best}, {gap:.2f} beyond the tolerance")

    def _check_logprobs(
        self, request: Request, completion: Completion, place: int, raw: Bounds, processed: Bounds
    ) -> None:
        assert completion.logprobs
        entries, token = completion.logprobs[place], completion.tokens[place]
        bounds = self._in_mode(raw)
        if self.engine.logprobs_mode.startswith("processed"):
            bounds = self._in_mode(processed)
            if scores.forced_token(request, completion.tokens[:place]) is not None:
                # vLLM does not document how a token is forced, so any value is right.
                bounds = Bounds(np.full(SIZE, -np.inf), np.full(SIZE, np.inf))
        if named := request.params.get("logprob_token_ids"):
            logprobs.check_named(entries, bounds, token, named)
        else:
            logprobs.check_top(entries, bounds, token, request.params["logprobs"])

    def _in_mode(self, logits: Bounds) -> Bounds:
        return logits.normalised() if self.engine.logprobs_mode.endswith("logprobs") else logits

    def _check_prompt(self, request: Request, answer: Answer) -> None:
        count, given = request.params.get("prompt_logprobs"), answer.prompt_logprobs or []
        if len(given) != (0 if count is None else len(request.prompt)) or any(given[:1]):
            raise Wrong(f"{len(given)} prompt logprobs for {len(request.prompt)} tokens")
        if count is None:
            return
        rows = self.reference.logits(request.prompt, request.adapter)
        for place in range(1, len(given)):
            with _at(f"prompt token {place}"):
                bounds = self._in_mode(Bounds.around(rows[place - 1]))
                logprobs.check_top(given[place] or {}, bounds, request.prompt[place], count)

    def _check_ending(self, request: Request, completion: Completion, aborted: bool) -> None:
        output = completion.tokens
        endings = (_ending(request, output[:length]) for length in range(1, len(output) + 1))
        ending = next(filter(None, endings), None)
        if not ending:
            if completion.finish_reason or not aborted:
                raise Wrong(f"ended early, as {completion.finish_reason}, at {len(output)} tokens")
            return
        # A string is found only after the step, whose later tokens stay in the list.
        spare = self.engine.drafts if isinstance(ending.stop_reason, str) else 0
        if len(output) > len(ending.tokens) + spare:
            raise Wrong(f"{len(output)} tokens, but it should end after {len(ending.tokens)}")
        got, right = ((c.finish_reason, c.stop_reason, c.text) for c in (completion, ending))
        if got != right:
            raise Wrong(f"ended with {got}, not {right}")

    def _check_embedding(self, request: Request, answer: Answer) -> None:
        right = self.reference.embedding(request.prompt)
        if answer.embedding is None and answer.aborted:
            return
        if answer.embedding is None or np.shape(answer.embedding) != right.shape:
            raise Wrong(f"no embedding of {len(right)} numbers")
        if not (distance := np.linalg.norm(right - answer.embedding)) <= EMBEDDING_TOLERANCE:
            raise Wrong(f"the embedding lies {distance:.2f} from the right one")


def _ending(request: Request, output: list[int]) -> Completion | None:
    """The completion, if it ends with the last of these tokens."""
    params, last, said = request.params, output[-1], text(output)
    shows_stop = params.get("include_stop_str_in_output")
    if last == EOS and not params.get("ignore_eos"):
        return Completion(output, said, "stop")
    if last in params.get("stop_token_ids", ()) and not shows_stop:
        return Completion(output, text(output[:-1]), "stop", last)
    for stop in params.get("stop", ()):
        if last != EOS and said.endswith(stop) and len(output) > params.get("min_tokens", 0):
            return Completion(output, said if shows_stop else said[: -len(stop)], "stop", stop)
    if last in params.get("stop_token_ids", ()):
        return Completion(output, said, "stop", last)
    if len(output) == min(params["max_tokens"], MAX_LENGTH - len(request.prompt)):
        return Completion(output, said, "length")
    return None


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except Wrong as wrong:
        raise Wrong(f"{place}: {wrong}") from None

"""bad_words and thinking_token_budget, which the host decides from a request's output so far."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from ....runtime.sampling.bias_kernel import Edit
from ....runtime.sampling.shapes import Array, padded
from .drawn import Drawn
from .tables import width_for

BANNED, FORCED = "banned", "forced"
_CERTAIN = 1e9  # the logit that vLLM gives to the end of thinking


class Markers(NamedTuple):
    start: list[int]
    end: list[int]
    natural_end: list[int]  # what the model itself ends with, if `end` is a longer phrase
    restarts: bool = False  # whether a start in the midst of thinking renews the budget


class Output:
    """A request's tokens by position, so that a rejected or discarded one is overwritten."""

    def __init__(
        self,
        prompt: Sequence[int],
        tokens: Sequence[int],
        bad_words: list[list[int]],
        thinking: tuple[Markers, int] | None,
    ) -> None:
        self.bad_words, self.thinking = bad_words, thinking
        self.tokens: list[int] = []
        # Before each position: how many tokens it may still think, or None if it is not thinking.
        self._left = [_left_after_prompt(list(prompt), *thinking) if thinking else None]
        self._awaited: list[tuple[int, Drawn, int]] = []
        for position, token in enumerate(tokens):
            self.put(position, token)

    def expect(self, position: int, drawn: Drawn, row: int) -> None:
        """The token is read a step later, behind that step's model."""
        drawn.send()
        self._awaited.append((position, drawn, row))

    def go_to(self, position: int) -> None:
        for at, drawn, row in self._awaited:
            self.put(at, drawn.read_tokens()[row])
        self._awaited.clear()
        del self.tokens[position:], self._left[position + 1 :]

    def put(self, position: int, token: int) -> None:
        del self.tokens[position:], self._left[position + 1 :]
        self.tokens.append(token)
        left = self._left[-1]
        if self.thinking:
            markers, budget = self.thinking
            if (left is None or markers.restarts) and self._ends_with(markers.start):
                left = budget
            elif left is not None:
                ends = self._ends_with(markers.end) or self._ends_with(markers.natural_end)
                left = None if ends else left - 1
        self._left.append(left)

    def banned(self) -> list[int]:
        return [word[-1] for word in self.bad_words if self._ends_with(word[:-1])]

    def forced(self) -> list[int]:
        left = self._left[-1]
        if self.thinking is None or left is None or left > 0:
            return []
        return self.thinking[0].end[-left : 1 - left]

    def _ends_with(self, tokens: list[int]) -> bool:
        return not tokens or self.tokens[-len(tokens) :] == tokens


def _left_after_prompt(prompt: list[int], markers: Markers, budget: int) -> int | None:
    for end in range(len(prompt), 0, -1):
        for marker in (markers.start, markers.end, markers.natural_end):
            if prompt[end - 1] == marker[-1] and prompt[max(end - len(marker), 0) : end] == marker:
                return max(budget - (len(prompt) - end), 0) if marker is markers.start else None
    return None


def by_row(name: str, ids: dict[int, list[int]], num_rows: int) -> dict[str, Array]:
    """For the step's upload: these ids as a table, and a column that flags the rows in use."""
    if not ids:
        return {}
    width = width_for(max(map(len, ids.values()))) if name == BANNED else 1
    table, used = np.zeros((num_rows, width), np.int64), np.zeros((num_rows, 1), np.int64)
    for row, tokens in ids.items():
        table[row], used[row] = padded(np.array(tokens), width), 1
    return {name: table, f"has {name}": used}


def ban(logits: torch.Tensor, sent: Mapping[object, torch.Tensor]) -> None:
    if BANNED in sent:
        Edit(sent[BANNED]).apply(logits, sent[f"has {BANNED}"] > 0)


def force(logits: torch.Tensor, sent: Mapping[object, torch.Tensor]) -> None:
    if FORCED in sent:
        ids, used = sent[FORCED], sent[f"has {FORCED}"] > 0
        logits.scatter_(1, ids, logits.gather(1, ids).masked_fill_(used, _CERTAIN))
